#define NAMED(name) a_##name
#include "spin.h"

MODULE_LICENSE("Dual MIT/GPL");
