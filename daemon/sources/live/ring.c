#include "daemon/sources/live/ring.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libutil/error.h"

struct ring {
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t capacity;
	size_t mapped;
	uint64_t tail;
};

G_DEFINE_QUARK(thresh_ring_no_room, ring_no_room)

Ring *ring_new(int perf_fd, size_t bytes, GError **error)
{
	size_t page = (size_t)getpagesize();
	uint8_t *memory = mmap(NULL, page + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, perf_fd, 0);

	if (memory == MAP_FAILED) {
		if (errno == EPERM || errno == ENOMEM)
			g_set_error(error, RING_NO_ROOM, THRESH_ERROR_FAILED,
				    "cannot lock even %zu KiB of memory for a sample buffer; raise `ulimit -l` or the "
				    "sysctl kernel.perf_event_mlock_kb, or end your other profilers",
				    bytes / 1024);
		else
			error_set_errno(error, "cannot map a sample buffer");
		return NULL;
	}

	Ring *ring = g_new(Ring, 1);
	*ring = (Ring){ .control = (void *)memory, .data = memory + page, .capacity = bytes, .mapped = page + bytes };
	return ring;
}

void ring_free(Ring *ring)
{
	if (!ring)
		return;
	munmap(ring->control, ring->mapped);
	g_free(ring);
}

size_t ring_capacity(const Ring *ring)
{
	return ring->capacity;
}

size_t ring_waiting(const Ring *ring)
{
	return (size_t)(__atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) - ring->tail);
}

static size_t position(const Ring *ring, size_t offset)
{
	return (size_t)(ring->tail + offset) & (ring->capacity - 1);
}

/* Records are multiples of eight bytes, so neither a header nor a time wraps around. */
size_t ring_bytes_before(const Ring *ring, size_t waiting, uint64_t after, uint64_t until)
{
	for (size_t offset = 0; offset < waiting;) {
		struct perf_event_header header;
		uint64_t time;

		memcpy(&header, ring->data + position(ring, offset), sizeof(header));
		if (header.size < sizeof(header))
			break;
		memcpy(&time, ring->data + position(ring, offset + header.size - sizeof(time)), sizeof(time));
		if (time > after && time <= until)
			return offset;
		offset += header.size;
	}
	return waiting;
}

void ring_take(Ring *ring, void *out, size_t size)
{
	size_t start = position(ring, 0);
	size_t first = MIN(size, ring->capacity - start);

	memcpy(out, ring->data + start, first);
	memcpy((uint8_t *)out + first, ring->data, size - first);
	ring->tail += size;
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
