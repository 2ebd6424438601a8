/* libdebuginfod brings libcurl and some thirty more libraries with it, which would slow the start of every command.
 * So it is loaded only for those who name a server. */
#include "symbols/locate/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libutil/error.h"

struct debuginfod {
	debuginfod_client *client;
	__typeof__(debuginfod_end) *end;
	__typeof__(debuginfod_find_debuginfo) *find[2]; /* by FetchKind */
	__typeof__(debuginfod_find_source) *find_source;
};

Debuginfod *debuginfod_open(GError **error)
{
	const char *urls = g_getenv(DEBUGINFOD_URLS_ENV_VAR);
	if (!urls || !urls[strspn(urls, " ")])
		return NULL;

	void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);
	__typeof__(debuginfod_begin) *begin = library ? dlsym(library, "debuginfod_begin") : NULL;
	debuginfod_client *client = begin ? begin() : NULL;
	if (!client) {
		error_set(error, THRESH_ERROR_FAILED,
			  "DEBUGINFOD_URLS is set, but libdebuginfod cannot be loaded; install libdebuginfod1");
		return NULL;
	}
	Debuginfod *servers = g_new0(Debuginfod, 1);
	servers->client = client;
	servers->end = dlsym(library, "debuginfod_end");
	servers->find[FETCH_DEBUG_FILE] = dlsym(library, "debuginfod_find_debuginfo");
	servers->find[FETCH_EXECUTABLE] = dlsym(library, "debuginfod_find_executable");
	servers->find_source = dlsym(library, "debuginfod_find_source");
	return servers;
}

void debuginfod_close(Debuginfod *servers)
{
	if (!servers)
		return;
	servers->end(servers->client);
	g_free(servers);
}

char *debuginfod_fetch(Debuginfod *servers, FetchKind kind, const char *build_id, const char *source, GError **error)
{
	char *path = NULL;
	const unsigned char *id = (const unsigned char *)build_id;
	int fd = kind == FETCH_SOURCE ? servers->find_source(servers->client, id, 0, source, &path)
				      : servers->find[kind](servers->client, id, 0, &path);

	if (fd >= 0) {
		close(fd);
		return path;
	}
	if (fd != -ENOENT)
		error_set(error, THRESH_ERROR_FAILED, "cannot fetch debug files from %s: %s; check DEBUGINFOD_URLS",
			  g_getenv(DEBUGINFOD_URLS_ENV_VAR), g_strerror(-fd));
	return NULL;
}
