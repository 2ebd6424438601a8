/* A plain model of a session's rows, to compare a real one with. */
#pragma once

#include "session/reader.h"
#include "session/writer.h"

/* Sums by a key that is spelled out in names, so that it does not depend on any id. */
typedef struct {
	Session *session;
	GHashTable *sums;
	uint64_t samples;
} Tally;

Tally tally_new(void);
void tally_clear(Tally *tally);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tally, tally_clear)

/* The keys are EVENT|IMAGE|CPU|PROGRAM|OFFSET, and <OFFSET for each caller. */
Tally tally_of(Session *session);

/* Gives the same random rows to the writer and to the model. Most of the threads have exited. */
void add_random_threads(SessionWriter *writer, GRand *random, int count, Tally *model);

/* The session "s" has exactly these rows, and no warning. */
void assert_holds(const char *dir, const Tally *expected);
