#include "symbols/name_outline.h"

#include <sys/stat.h>
#include <xxhash.h>

#include "libutil/fd.h"
#include "symbols/name_list_format.h"

#define RECORDS_A_PIECE ((size_t)2048)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(XXH3_state_t, XXH3_freeState)

typedef struct {
	uint64_t start;
	uint64_t size;
} Range;

struct name_outline {
	GArray *halts; /* of Range; about a dozen */
	uint64_t end;
};

static NameOutline *outline_new(void)
{
	NameOutline *outline = g_new0(NameOutline, 1);

	outline->halts = g_array_new(false, false, sizeof(Range));
	return outline;
}

void name_outline_free(NameOutline *outline)
{
	if (!outline)
		return;
	g_array_unref(outline->halts);
	g_free(outline);
}

static void take(NameOutline *outline, Range range, bool halt)
{
	if (halt)
		g_array_append_val(outline->halts, range);
	outline->end = range.start + range.size;
}

NameOutline *name_outline_of(NameList *list)
{
	NameOutline *outline = outline_new();

	for (size_t i = 0, count = name_list_size(list); i < count; i++) {
		NameEntry entry = name_list_at(list, i);
		take(outline, (Range){ entry.start, entry.size }, entry.halt);
	}
	return outline;
}

/* Reads all that follows the header, and returns whether it has the header's checksum. */
static bool read_body(int fd, const NameListHeader *header, NameOutline *outline)
{
	g_autofree NameRecord *piece = g_new(NameRecord, RECORDS_A_PIECE);
	g_autoptr(XXH3_state_t) sum = XXH3_createState();
	uint64_t records_left = header->count;

	XXH3_64bits_reset(sum);
	XXH3_64bits_update(sum, (const char *)header + offsetof(NameListHeader, count),
			   sizeof(*header) - offsetof(NameListHeader, count));
	for (ssize_t size; (size = fd_read_all(fd, piece, RECORDS_A_PIECE * sizeof(*piece))) > 0;) {
		XXH3_64bits_update(sum, piece, (size_t)size);
		for (size_t i = 0; i < (size_t)size / sizeof(*piece) && records_left > 0; i++, records_left--)
			take(outline, (Range){ piece[i].start, piece[i].size }, piece[i].flags & NAME_HALT);
	}
	return XXH3_64bits_digest(sum) == header->checksum;
}

NameOutline *name_outline_read(const char *path)
{
	auto_fd int fd = fd_open_regular(path);
	g_autoptr(NameOutline) outline = outline_new();
	NameListHeader header;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || fd_read_all(fd, &header, sizeof(header)) != sizeof(header) ||
	    !name_list_header_fits(&header, (uint64_t)status.st_size) || !read_body(fd, &header, outline))
		return NULL;
	return g_steal_pointer(&outline);
}

uint64_t name_outline_end(const NameOutline *outline)
{
	return outline->end;
}

bool name_outline_is_halt(const NameOutline *outline, uint64_t offset)
{
	for (guint i = 0; i < outline->halts->len; i++) {
		const Range *range = &g_array_index(outline->halts, Range, i);
		if (offset - range->start < range->size)
			return true;
	}
	return false;
}
