/* Folding a sealed journal into a session's other files. It shares nothing with the writer but the disk. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A thread takes little room in a journal and much in a fold's memory: it weighs as this many bytes more. */
#define FOLD_THREAD_WEIGHT 256

typedef struct {
	bool committed;    /* the journal's contents are in the other files, whatever failed afterwards */
	int cause;         /* the errno of a failure; zero on success, and where a reader made it give up */
	size_t next_worth; /* the weight at which the next journal is worth the work of a fold */
} FoldResult;

/* Folds the journal of that generation. It waits a second at most for readers. */
FoldResult fold_now(int folder, uint64_t generation);

typedef struct fold Fold;

/* The same on a thread, which waits for readers for as long as it is not hurried. `folder` must outlive it. */
Fold *fold_start(int folder, uint64_t generation);

bool fold_is_over(Fold *fold);

/* Returns when it is over, or has nothing left to do but wait for readers. */
void fold_catch_up(Fold *fold);

/* Hurries it, or with `abandon` stops it, waits for its end and frees it. */
FoldResult fold_finish(Fold *fold, bool abandon);
