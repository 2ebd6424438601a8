/* Facts about this machine's processors. */
#pragma once

#include <glib.h>

/* The online CPUs, as ints in ascending order. */
GArray *machine_online_cpus(GError **error);
