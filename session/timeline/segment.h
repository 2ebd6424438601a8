/* A timeline's chunks lie in numbered files, so that the oldest can go. */
#pragma once

#include <glib.h>
#include <stdint.h>

char *segment_name(uint64_t number);

/* The numbers of the segments in the timeline's folder, as uint64_t in ascending order. */
GArray *segment_list(int folder);
