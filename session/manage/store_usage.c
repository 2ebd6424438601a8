#include "session/manage/store_usage.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libutil/fd.h"
#include "session/files.h"
#include "session/format/layout.h"
#include "session/manage/private.h"
#include "session/reader.h"

/* A copy of a large file from a slow disk can take long. */
#define DRAFT_GRACE_SECONDS 3600

typedef struct {
	GHashTable *identities;
	bool any_live;
} References;

static bool add_references(References *references, const char *path, GError **error)
{
	g_autoptr(Session) session = session_open(NULL, path, error);
	if (!session)
		return false;

	references->any_live |= session_is_live(session);
	for (uint32_t id = 0; id < session_image_count(session); id++)
		if (session_image(session, id)->identity)
			g_hash_table_add(references->identities, g_strdup(session_image(session, id)->identity));
	return true;
}

static bool holds_session(const char *path)
{
	auto_fd int folder = files_open_folder(AT_FDCWD, path);

	if (folder < 0)
		return errno != ENOENT && errno != ENOTDIR;
	return files_exist(folder, FILE_MANIFEST) || files_exist(folder, FILE_TABLES) ||
	       files_exist(folder, FILE_JOURNAL);
}

/* Drafts count too. A session that is renamed meanwhile could be missed, so this goes on until the names hold still. */
static bool find_references(const char *dir, References *references, GError **error)
{
	auto_fd int samples = private_open_part(dir, FOLDER_SAMPLES, false, NULL);
	g_auto(GStrv) seen = NULL;

	for (;;) {
		g_auto(GStrv) names = samples < 0 ? NULL : files_list(samples);
		if (!names)
			return errno == ENOENT || private_fail(dir, error);
		if (seen && g_strv_equal((const char *const *)seen, (const char *const *)names))
			return true;
		for (char **name = names; *name; name++) {
			g_autofree char *path = g_build_filename(dir, FOLDER_SAMPLES, *name, NULL);
			if (holds_session(path) && !add_references(references, path, error))
				return false;
		}
		g_strfreev(seen);
		seen = g_steal_pointer(&names);
	}
}

static bool is_unused(const char *entry, time_t age, const References *references, bool spare_recent)
{
	if (g_str_has_prefix(entry, PREFIX_DRAFT))
		return age > DRAFT_GRACE_SECONDS || (!spare_recent && age > STORE_GRACE_SECONDS);

	const char *dot = strrchr(entry, '.');
	g_autofree char *identity = dot ? g_strndup(entry, (size_t)(dot - entry)) : NULL;
	bool ours = false;
	for (KeptKind kind = KEPT_ELF; kind <= KEPT_DEBUG; kind++) {
		g_autofree char *name = image_store_entry_name(identity, kind);
		ours |= g_strcmp0(name, entry) == 0;
	}
	return ours && !g_hash_table_contains(references->identities, identity) &&
	       !(spare_recent && age < STORE_GRACE_SECONDS);
}

bool store_drop_unused(const char *dir, bool spare_recent, uint64_t *freed, GError **error)
{
	g_autofree char *absolute = g_canonicalize_filename(dir, NULL);
	g_autoptr(GHashTable) identities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	References references = { .identities = identities };
	auto_fd int folder = private_open_part(dir, FOLDER_IMAGES, false, NULL);
	g_auto(GStrv) entries = folder < 0 ? NULL : files_list(folder);
	time_t started = time(NULL);

	if (!entries)
		return errno == ENOENT || private_fail(dir, error);
	if (!find_references(absolute, &references, error))
		return false;
	for (char **entry = entries; *entry; entry++) {
		struct stat status;
		if (fstatat(folder, *entry, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !is_unused(*entry, started - status.st_ctime, &references, spare_recent || references.any_live))
			continue;
		if (unlinkat(folder, *entry, 0) < 0 && errno != ENOENT)
			return private_fail(dir, error);
		if (freed)
			*freed += (uint64_t)status.st_blocks * 512;
	}
	return true;
}
