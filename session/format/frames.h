/* BLOCK_FRAMES: a stretch of the table of stacks. */
#pragma once

#include "session/format/columns.h"
#include "session/model.h"

/* Indexed by id. The entries below STACK_FIRST_FRAME, and those that were lost, are all zeros. */
typedef struct {
	StackFrame *frames;
	uint32_t limit;
} FrameList;

void frame_list_clear(FrameList *list);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FrameList, frame_list_clear)

static inline bool frame_list_has(const FrameList *list, uint32_t id)
{
	return id < list->limit && list->frames[id].caller != STACK_NONE;
}

/* Appends blocks for the frames from `first` on. */
void frames_write(const FrameList *list, uint32_t first, ColumnPacking packing, GByteArray *out);

/* One more than the highest id in the block; zero if it is malformed. */
uint32_t frame_block_limit(Cursor payload);

/* Fills in the block's frames. False if it is malformed or goes beyond the list. */
bool frames_read(FrameList *list, Cursor payload);
