#include "ctl/commands.h"
#include "ctl/doctor/checks.h"
#include "events/machine.h"
#include "libutil/cli.h"
#include "libutil/error.h"
#include "libutil/json.h"
#include "libutil/text.h"

enum {
	OPTION_FORMAT = 1,
	OPTION_DIR,
	NAME_WIDTH = 26,
};

static const struct poptOption options[] = {
	{ "format", 0, POPT_ARG_STRING, NULL, OPTION_FORMAT, "text or json", "FORMAT" },
	{ "session-dir", 0, POPT_ARG_STRING, NULL, OPTION_DIR, "the folder of sessions to check", "DIR" },
	POPT_TABLEEND
};

static const char help[] =
	"Says what this machine lets you do, and gives the command that fixes each lack. It changes nothing.\n"
	"\n"
	"Examples:\n"
	"  thresh doctor\n"
	"  sudo thresh doctor --format json\n";

typedef struct {
	int json;
	char *dir;
} Request;

static bool on_option(int val, const char *argument, void *data, GError **error)
{
	Request *request = data;

	if (val == OPTION_FORMAT) {
		request->json = cli_choice("--format", argument, (const char *[]){ "text", "json", NULL }, error);
		return request->json >= 0;
	}
	g_free(request->dir);
	request->dir = g_strdup(argument);
	return true;
}

static void print_text(const Machine *machine, const GArray *findings)
{
	static const char *const marks[2][2] = { { "no ", "ok " }, { "\033[33mno \033[m", "\033[32mok \033[m" } };
	g_autofree char *model = text_printable(machine->cpu_model);
	g_autoptr(GArray) cpus = machine_online_cpus(NULL);

	printf("%s, %u CPUs, Linux %s on %s\n\n", model, cpus ? cpus->len : 0, machine->kernel_release, machine->arch);
	for (guint i = 0; i < findings->len; i++) {
		const Finding *finding = &g_array_index(findings, Finding, i);
		g_autofree char *detail = text_printable(finding->detail);
		printf("%s %-*s%s\n", marks[cli_colour(stdout)][finding->ok], NAME_WIDTH, finding->name, detail);
		if (finding->fix)
			printf("    %*s$ %s\n", NAME_WIDTH, "", finding->fix);
	}
}

static void print_json(const Machine *machine, const GArray *findings)
{
	g_autoptr(json_object) root = json_object_new_object();

	json_set_text(root, "cpu_model", machine->cpu_model);
	json_set_text(root, "kernel_release", machine->kernel_release);
	json_set_text(root, "arch", machine->arch);
	json_object *checks = json_set_array(root, "checks");
	for (guint i = 0; i < findings->len; i++) {
		const Finding *finding = &g_array_index(findings, Finding, i);
		json_object *check = json_object_new_object();
		json_set_text(check, "name", finding->name);
		json_set_bool(check, "ok", finding->ok);
		json_set_text(check, "detail", finding->detail);
		json_set_text(check, "fix", finding->fix);
		json_object_array_add(checks, check);
	}
	puts(json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_NOSLASHESCAPE));
}

int cmd_doctor(int argc, const char **argv)
{
	const CliSyntax syntax = { "thresh doctor", NULL, help, options, false, on_option };
	Request request = { 0 };
	g_autoptr(GError) error = NULL;
	g_auto(GStrv) words = cli_parse(&syntax, argc, argv, &request, &error);
	g_autofree char *dir = request.dir;

	if (words && *words)
		error_set(&error, THRESH_ERROR_USAGE, "doctor takes no arguments; see 'thresh doctor --help'");
	if (!words || error)
		return cli_finish(error);

	g_autoptr(Machine) machine = machine_new(NULL);
	g_autoptr(GArray) findings = doctor_examine(dir);
	(request.json ? print_json : print_text)(machine, findings);
	return 0;
}
