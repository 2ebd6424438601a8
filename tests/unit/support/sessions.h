/* Writing and reading small sessions. Any failure fails the test. */
#pragma once

#include "session/reader.h"
#include "session/writer.h"

extern const SessionInfo test_info;
extern const SessionEvent ticks;  /* at a threshold of 1000 */
extern const SessionEvent misses; /* at a frequency of 99 */

SessionWriter *open_writer(const char *dir, const char *name, const SessionInfo *with);
Session *open_session(const char *dir, const char *name);

/* "/lib/image NUMBER.so", whose identity is "abcNUMBER". */
uint32_t add_image(SessionWriter *writer, unsigned number);

/* Of ticks, on CPU 0 and with no stack. */
void add_samples(SessionWriter *writer, unsigned image, uint32_t thread, uint64_t offset, uint64_t samples);

/* The total, on which the rows and the index must agree. */
uint64_t samples_in(Session *session);

/* One a line. */
char *warnings_of(Session *session);
void assert_no_warning(Session *session);
