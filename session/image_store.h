/* DIR/images: kept copies of what was sampled, by identity, shared between sessions.
 * Any thread may call these, and several processes may share one store. Entries appear whole or not at all. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

typedef struct image_store ImageStore;

typedef enum {
	KEPT_ELF,   /* the file that ran */
	KEPT_NAMES, /* a name list: the kernel, a module, BPF, JIT code */
	KEPT_DEBUG, /* a separate debug file, from an archive */
} KeptKind;

#define IMAGE_STORE_DEFAULT_CAP (UINT64_C(4) << 30)

/* Touches nothing on disk. A cap of zero bytes means the default. */
ImageStore *image_store_new(const char *dir, uint64_t cap);

/* For finding only: it looks among the images that came with that session in an archive, and then in DIR. */
ImageStore *image_store_new_for_session(const char *dir, const char *session_path);

/* Accepts NULL. */
void image_store_free(ImageStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImageStore, image_store_free)

/* "IDENTITY.elf", or NULL for an identity that is not valid. */
char *image_store_entry_name(const char *identity, KeptKind kind);

/* The path of the kept file, or NULL. */
char *image_store_find(ImageStore *store, const char *identity, KeptKind kind);

/* Gives the folder the permissions that keeping a file would. A writer that finds all its files there needs this. */
void image_store_admit(ImageStore *store);

/* Whether image_store_keep_file() would have nothing to do. */
bool image_store_has_file(ImageStore *store, const char *identity, KeptKind kind, const struct stat *identified);

/* Keeps the file by reflink or copy. One that is kept already is replaced only by a larger, since a stripped and a
 * full copy share a build ID. Fails, with a clause that says why, past the cap, or if the size or change time of the
 * file no longer are those in `identified` once it is copied. */
bool image_store_keep_file(ImageStore *store, const char *identity, KeptKind kind, int fd,
			   const struct stat *identified, GError **error);

/* Replaces what is kept. */
bool image_store_keep_bytes(ImageStore *store, const char *identity, KeptKind kind, GBytes *bytes, GError **error);
