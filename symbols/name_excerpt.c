#include "symbols/name_excerpt.h"

#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "libutil/fd.h"
#include "symbols/name_list_format.h"

#define PIECE_SIZE ((size_t)64 << 10)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(XXH3_state_t, XXH3_freeState)

typedef struct {
	int fd;
	NameListHeader header;
	uint64_t strings_at;
	char *piece;
	XXH3_state_t *sum;
	NameList *excerpt;
} Reading;

static bool read_piece(const Reading *reading, void *into, size_t size, uint64_t at)
{
	return pread(reading->fd, into, size, (off_t)at) == (ssize_t)size;
}

static bool read_record(const Reading *reading, uint64_t index, NameRecord *record)
{
	return read_piece(reading, record, sizeof(*record), sizeof(NameListHeader) + index * sizeof(*record));
}

static void take(Reading *reading, const NameRecord *record, const char *name)
{
	name_list_add(reading->excerpt, &(NameEntry){ record->start, record->size, name, .global = record->global });
}

/* Notes where the name of each record starts. Names lie in the order of their records. */
static bool read_records(Reading *reading, uint32_t *names)
{
	const size_t at_once = PIECE_SIZE / sizeof(NameRecord);
	const NameRecord *records = (const NameRecord *)reading->piece;

	for (uint64_t first = 0; first < reading->header.count; first += at_once) {
		size_t count = MIN(at_once, reading->header.count - first);

		if (!read_piece(reading, reading->piece, count * sizeof(*records),
				sizeof(NameListHeader) + first * sizeof(*records)))
			return false;
		XXH3_64bits_update(reading->sum, records, count * sizeof(*records));
		for (size_t i = 0; i < count; i++)
			names[first + i] = records[i].name;
	}
	return true;
}

static void take_named(Reading *reading, const uint32_t *names, uint64_t offset, const char *name)
{
	uint64_t low = 0;
	NameRecord record;

	for (uint64_t high = reading->header.count; low < high;) {
		uint64_t middle = low + (high - low) / 2;
		if (names[middle] < offset)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < reading->header.count && names[low] == offset && read_record(reading, low, &record); low++)
		take(reading, &record, name);
}

/* The piece holds `size` bytes of whole strings, from `offset` on. */
static void search_piece(Reading *reading, const uint32_t *names, uint64_t offset, size_t size, const char *stem)
{
	const char *piece = reading->piece;

	for (const char *at = piece; (at = memmem(at, size - (size_t)(at - piece), stem, strlen(stem)));) {
		while (at > piece && at[-1])
			at--;
		take_named(reading, names, offset + (uint64_t)(at - piece), at);
		at += strlen(at);
	}
}

static bool read_strings(Reading *reading, const uint32_t *names, const char *const *stems)
{
	uint64_t last_name = names[reading->header.count - 1];

	for (uint64_t offset = 0; offset < reading->header.strings_size;) {
		size_t size = MIN(PIECE_SIZE, reading->header.strings_size - offset);
		bool got = read_piece(reading, reading->piece, size, reading->strings_at + offset);
		const char *last_end = got ? memrchr(reading->piece, '\0', size) : NULL;

		if (!last_end)
			return false;
		size = (size_t)(last_end + 1 - reading->piece);
		XXH3_64bits_update(reading->sum, reading->piece, size);
		for (const char *const *stem = stems; *stem; stem++)
			search_piece(reading, names, offset, size, *stem);
		if (last_name - offset < size)
			take_named(reading, names, last_name, reading->piece + (last_name - offset));
		offset += size;
	}
	return true;
}

NameList *name_excerpt_read(const char *path, const char *const *stems)
{
	auto_fd int fd = fd_open_regular(path);
	g_autofree char *piece = g_malloc(PIECE_SIZE);
	g_autoptr(XXH3_state_t) sum = XXH3_createState();
	g_autoptr(NameList) excerpt = name_list_new();
	Reading reading = { .fd = fd, .piece = piece, .sum = sum, .excerpt = excerpt };
	const NameListHeader *header = &reading.header;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || !read_piece(&reading, &reading.header, sizeof(*header), 0) ||
	    !name_list_header_fits(header, (uint64_t)status.st_size) || header->count == 0)
		return NULL;
	reading.strings_at = sizeof(*header) + header->count * sizeof(NameRecord);
	XXH3_64bits_reset(sum);
	XXH3_64bits_update(sum, (const char *)header + offsetof(NameListHeader, count),
			   sizeof(*header) - offsetof(NameListHeader, count));

	g_autofree uint32_t *names = g_try_new(uint32_t, header->count);
	bool sound = names && read_records(&reading, names) && read_strings(&reading, names, stems) &&
		     XXH3_64bits_digest(sum) == header->checksum;
	return sound ? g_steal_pointer(&excerpt) : NULL;
}
