/* One program behind all of oprofile's command names: it acts as the one that it was called by. */
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "compat/tools.h"
#include "libutil/cli.h"
#include "libutil/error.h"

static const struct tool {
	const char *name;
	int (*run)(int argc, const char **argv);
} tools[] = {
	{ "opcontrol", compat_opcontrol }, { "opreport", compat_opreport },   { "opannotate", compat_opannotate },
	{ "ophelp", compat_ophelp },       { "oparchive", compat_oparchive }, { "opgprof", compat_opgprof },
	{ "operf", compat_operf },         { "ocount", compat_ocount },
};

static int dispatch(int argc, const char **argv)
{
	g_autofree char *name = g_path_get_basename(argv[0]);

	argv[0] = name;
	for (size_t i = 0; i < G_N_ELEMENTS(tools); i++)
		if (strcmp(name, tools[i].name) == 0)
			return tools[i].run(argc, argv);
	cli_note("call this program through one of the links in its compat folder, such as opreport");
	return THRESH_ERROR_USAGE;
}

int main(int argc, const char **argv)
{
	setlocale(LC_CTYPE, "");

	int status = dispatch(argc, argv);
	if (fflush(stdout) != 0 || ferror(stdout)) {
		g_autoptr(GError) error = NULL;
		error_set_errno(&error, "cannot write to standard output");
		return cli_finish(error);
	}
	return status;
}
