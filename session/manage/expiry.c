#include "session/expiry.h"

#include <fcntl.h>
#include <time.h>

#include "libutil/clock.h"
#include "session/files.h"
#include "session/folder.h"
#include "session/manage/store_usage.h"
#include "session/reader.h"

#define NAME_FORMAT "%Y-%m-%dT%H%M%SZ"

typedef struct {
	char *name;
	uint64_t end_ns;
	uint64_t size;
	GPtrArray *kept; /* the paths of its images */
} Rotated;

char *expiry_rotated_name(const char *dir, uint64_t start_ns)
{
	g_autoptr(GDateTime) start = g_date_time_new_from_unix_utc((int64_t)(start_ns / NS_PER_SECOND));
	g_autofree char *stamp = g_date_time_format(start, NAME_FORMAT);
	char *name = g_strdup(stamp);

	for (unsigned number = 2; folder_has_session(dir, name); number++) {
		g_free(name);
		name = g_strdup_printf("%s-%u", stamp, number);
	}
	return name;
}

static bool has_rotated_name(const char *name)
{
	struct tm parsed = { 0 };
	const char *rest = strptime(name, NAME_FORMAT, &parsed);

	return rest && (!*rest || (*rest == '-' && g_ascii_string_to_unsigned(rest + 1, 10, 2, UINT_MAX, NULL, NULL)));
}

static GPtrArray *kept_paths(const Session *session)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

	for (uint32_t id = 0; id < session_image_count(session); id++) {
		for (KeptKind kind = KEPT_ELF; kind <= KEPT_DEBUG; kind++) {
			char *path =
				image_store_find(session_store(session), session_image(session, id)->identity, kind);
			if (path)
				g_ptr_array_add(paths, path);
		}
	}
	return paths;
}

static void rotated_clear(void *data)
{
	Rotated *rotated = data;

	g_free(rotated->name);
	g_ptr_array_unref(rotated->kept);
}

static int newest_first(const void *a, const void *b)
{
	const Rotated *x = a, *y = b;

	return (x->end_ns < y->end_ns) - (x->end_ns > y->end_ns);
}

/* Returns the size of the images that were not yet in `counted`. */
static uint64_t count_images(const GPtrArray *paths, GHashTable *counted)
{
	uint64_t size = 0;

	for (guint i = 0; i < paths->len; i++)
		if (g_hash_table_add(counted, g_strdup(paths->pdata[i])))
			size += files_disk_size(AT_FDCWD, paths->pdata[i]);
	return size;
}

/* Lists the rotated sessions, and puts the images of all the others in `counted`. */
static GArray *survey(const char *dir, GStrv names, bool with_sizes, GHashTable *counted)
{
	GArray *all = g_array_new(false, false, sizeof(Rotated));

	g_array_set_clear_func(all, rotated_clear);
	for (char **name = names; *name; name++) {
		g_autoptr(Session) session = session_open(dir, *name, NULL);
		if (!session)
			continue;

		g_autoptr(GPtrArray) kept = with_sizes ? kept_paths(session) : g_ptr_array_new();
		if (has_rotated_name(*name) && session_info(session)->rotated && !session_is_live(session)) {
			Rotated rotated = { g_strdup(*name), session_times(session).end_ns,
					    with_sizes ? folder_session_size(dir, *name) : 0, g_steal_pointer(&kept) };
			g_array_append_val(all, rotated);
		} else {
			count_images(kept, counted);
		}
	}
	g_array_sort(all, newest_first);
	return all;
}

bool expiry_run(const char *dir, uint64_t keep_ns, uint64_t max_bytes, GError **error)
{
	if (!keep_ns && !max_bytes)
		return true;

	g_auto(GStrv) names = folder_list(dir, error);
	if (!names)
		return false;

	g_autoptr(GHashTable) counted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GArray) all = survey(dir, names, max_bytes != 0, counted);
	uint64_t now = clock_ns(CLOCK_REALTIME);
	uint64_t size = 0;
	bool removed = false;
	for (guint i = 0; i < all->len; i++) {
		const Rotated *rotated = &g_array_index(all, Rotated, i);
		size += rotated->size + count_images(rotated->kept, counted);
		bool too_old = keep_ns && rotated->end_ns < now && now - rotated->end_ns > keep_ns;
		if (!too_old && (i == 0 || size <= max_bytes))
			continue;
		if (!folder_remove(dir, rotated->name, error))
			return false;
		removed = true;
	}
	return !removed || expiry_clean_store(dir, NULL, error);
}

bool expiry_clean_store(const char *dir, uint64_t *freed, GError **error)
{
	return store_drop_unused(dir, false, freed, error);
}
