#define NAMED(name) b_##name
#include "spin.h"

MODULE_LICENSE("Dual MIT/GPL");
