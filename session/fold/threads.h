/* Folding exited threads that have few samples, so that a session does not grow with every process that ran. */
#pragma once

#include "session/read/snapshot.h"

typedef struct {
	GHashTable *targets; /* the id of each thread that was folded, to that of its entry */
	bool in_files;       /* some of them have rows in sample files */
} ThreadFolding;

/* Adds the journal's samples to the snapshot's threads, then replaces those that should be folded. */
ThreadFolding thread_folding_plan(Snapshot *snapshot);

void thread_folding_clear(ThreadFolding *folding);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ThreadFolding, thread_folding_clear)

static inline uint32_t thread_folding_apply(const ThreadFolding *folding, uint32_t thread)
{
	uint32_t target = GPOINTER_TO_UINT(g_hash_table_lookup(folding->targets, GUINT_TO_POINTER(thread)));

	return target ? target : thread;
}
