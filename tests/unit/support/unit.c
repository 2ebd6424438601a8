#include "unit.h"

#include <fcntl.h>

#include "session/files.h"

int make_folder(void **state)
{
	*state = g_dir_make_tmp("thresh-test-XXXXXX", NULL);
	return *state ? 0 : -1;
}

int remove_folder(void **state)
{
	g_autofree char *dir = *state;

	return files_remove(AT_FDCWD, dir) ? 0 : -1;
}
