/* oprofile's well-known names, such as L1D_REPL, as this CPU's equivalent or nearest event. */
#pragma once

#include "events/resolve/request.h"

Resolution resolve_classic(const Request *request);
