#include "events/resolve.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "events/counter.h"
#include "events/names.h"
#include "events/tables/classic.h"
#include "events/tables/generic.h"
#include "events/tables/pmu.h"
#include "libutil/error.h"
#include "libutil/sysfs.h"

enum {
	ARM_COMMON_EVENTS = 0x40,
	EXTENDED_TYPE_SHIFT = 32,
};

typedef struct {
	EventCatalog *catalog;
	const EventSpec *spec;
	Event *event;
	GError **error;
} Request;

static const Pmu *core_at(const Request *request, guint index)
{
	const GPtrArray *cores = event_catalog_cores(request->catalog);

	return index < cores->len ? cores->pdata[index] : NULL;
}

static bool is_hybrid(const Request *request)
{
	return core_at(request, 1) != NULL;
}

/* A kind of core may lack one of the kernel's generic events, and only the kernel knows. */
static bool core_lacks(const Request *request, const Pmu *pmu, struct perf_event_attr attr)
{
	if (!is_hybrid(request) || !event_catalog_is_live(request->catalog) || !pmu->cpus || !pmu->cpus->len)
		return false;
	attr.exclude_kernel = true;
	int cause = counter_probe(&attr, 0, g_array_index(pmu->cpus, int, 0));
	return cause == ENOENT || cause == EINVAL;
}

/* pmu is NULL for the kernel's own events. */
static void add_encoding(const Request *request, const Pmu *pmu, struct perf_event_attr attr)
{
	Event *event = request->event;
	bool limited = pmu && pmu->cpus && (pmu->machine_wide || is_hybrid(request));

	attr.precise_ip = (pmu ? MIN(pmu->max_precise, 3) : 0) & 3;
	event->hardware = pmu != NULL;
	event->machine_wide = pmu && pmu->machine_wide;
	event->encodings = g_renew(EventEncoding, event->encodings, event->encoding_count + 1);
	event->encodings[event->encoding_count++] = (EventEncoding){ attr, limited ? g_array_ref(pmu->cpus) : NULL };
}

static Resolution name_event(const Request *request, const char *name, const char *programmed, const char *description)
{
	request->event->name = g_strdup(name);
	request->event->programmed = g_strdup(programmed);
	request->event->description = g_strdup(description);
	return RESOLVED;
}

static Resolution refuse_mask(const Request *request, const char *name)
{
	error_set(request->error, THRESH_ERROR_USAGE, "%s has no unit masks here; leave '%s' out or write 0", name,
		  request->spec->unit_mask);
	return RESOLVE_FAILED;
}

static Resolution program_generic(const Request *request, uint32_t type, uint64_t config)
{
	const Pmu *pmu = NULL;

	if (type == PERF_TYPE_SOFTWARE) {
		add_encoding(request, NULL, (struct perf_event_attr){ .type = type, .config = config });
		request->event->is_time = config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK;
		return RESOLVED;
	}
	for (guint i = 0; (pmu = core_at(request, i)); i++) {
		struct perf_event_attr attr = { .type = type, .config = config };
		/* ARM's driver picks the PMU by the CPU, and before Linux 6.6 refuses to be told. */
		if (is_hybrid(request) && !pmu_is_arm(pmu))
			attr.config |= (uint64_t)pmu->type << EXTENDED_TYPE_SHIFT;
		if (!core_lacks(request, pmu, attr))
			add_encoding(request, pmu, attr);
	}
	if (!core_at(request, 0))
		return RESOLVE_NO_PMU;
	return request->event->encoding_count ? RESOLVED : RESOLVE_UNKNOWN;
}

static Resolution resolve_generic_name(const Request *request, const char *name)
{
	const char *spelling = NULL;
	const GenericEvent *generic = generic_find(name, &spelling);
	uint64_t config = generic ? generic->config : 0;
	g_autofree char *cache = generic ? NULL : generic_find_cache_event(name, &config);

	if (!generic && !cache)
		return RESOLVE_UNKNOWN;
	Resolution resolution = program_generic(request, generic ? generic->type : PERF_TYPE_HW_CACHE, config);
	if (resolution != RESOLVED)
		return resolution;
	if (!generic)
		return name_event(request, cache, cache, "The kernel's choice of cache event for this CPU");
	request->event->threshold = generic->threshold;
	return name_event(request, spelling, generic->names[0], generic->description);
}

static Resolution resolve_generic(const Request *request)
{
	Resolution resolution = resolve_generic_name(request, request->spec->name);

	return resolution == RESOLVED && request->spec->unit_mask ? refuse_mask(request, request->event->name)
								  : resolution;
}

/* Gives an encoding from libpfm4's table to the cores that the table describes. It detects only the first CPU's model,
 * but ARM's common events are the same on all. */
static void program_from_model(const Request *request, struct perf_event_attr attr)
{
	const Pmu *pmu = NULL;

	for (guint i = 0; (pmu = core_at(request, i)); i++) {
		attr.type = pmu->type;
		if (i == 0 || (pmu_is_arm(pmu) && attr.config < ARM_COMMON_EVENTS))
			add_encoding(request, pmu, attr);
	}
	if (!pmu_is_arm(core_at(request, 0)))
		request->event->unit_mask = attr.config >> 8 & 0xff;
}

static Resolution refuse_model_event(const Request *request, const ModelEvent *known, const char *wrong,
				     const char *reason)
{
	g_autoptr(GArray) masks = model_unit_masks(known);
	g_autoptr(GString) names = g_string_new(NULL);

	for (guint i = 0; i < masks->len; i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "", g_array_index(masks, UnitMask, i).name);
	if (!*wrong && masks->len)
		error_set(request->error, THRESH_ERROR_USAGE, "%s needs a unit mask, as in %s:%s; it has %s",
			  known->name, known->name, g_array_index(masks, UnitMask, 0).name, names->str);
	else
		error_set(request->error, THRESH_ERROR_USAGE,
			  "'%s' is not a threshold or a unit mask of %s (%s); it has %s", wrong + (*wrong == ':'),
			  known->name, reason, masks->len ? names->str : "no unit masks");
	return RESOLVE_FAILED;
}

/* The event that name begins with. *rest becomes what follows, in libpfm4's syntax. oprofile's tables join an event and
 * its mask with '_', as in l1d_replacement. */
static bool find_in_model(const Model *model, const char *name, ModelEvent *known, char **rest)
{
	size_t whole = strcspn(name, ":.");

	for (size_t length = whole; length > 0; length--) {
		if (length < whole && name[length] != '_')
			continue;
		g_autofree char *start = g_strndup(name, length);
		g_autofree char *tail = name[length] ? g_strconcat(":", name + length + 1, NULL) : g_strdup("");
		g_autofree char *text = g_strconcat(start, tail, NULL);
		struct perf_event_attr attr;
		const char *reason = NULL;
		g_autofree char *full = length < whole ? model_encode(model, text, &attr, &reason) : NULL;
		if ((length == whole || full) && model_find_event(model, start, known)) {
			*rest = g_steal_pointer(&tail);
			return true;
		}
	}
	return false;
}

static char *mask_for_model(const char *unit_mask)
{
	uint64_t value = 0;

	if (!unit_mask)
		return g_strdup("");
	if (event_spec_mask_value(unit_mask, &value))
		return g_strdup_printf(":0x%" PRIx64, value);
	return g_strdelimit(g_strconcat(":", unit_mask, NULL), "+|", ':');
}

/* Resolves `name` with the spec's unit mask in libpfm4's table, and calls the event `shown`. */
static Resolution resolve_in_model(const Request *request, const char *name, const char *shown)
{
	const Model *model = event_catalog_model(request->catalog);
	ModelEvent known;
	g_autofree char *rest = NULL;

	if (!model || !find_in_model(model, name, &known, &rest))
		return RESOLVE_UNKNOWN;
	if (!core_at(request, 0))
		return RESOLVE_NO_PMU;

	g_autofree char *mask = mask_for_model(request->spec->unit_mask);
	g_autofree char *text = g_strconcat(known.name, rest, mask, NULL);
	struct perf_event_attr attr = { 0 };
	const char *reason = NULL;
	g_autofree char *programmed = model_encode(model, text, &attr, &reason);
	if (!programmed)
		return refuse_model_event(request, &known, text + strlen(known.name), reason);

	program_from_model(request, attr);
	if (request->spec->unit_mask)
		request->event->unit_mask_name = g_ascii_isdigit(*request->spec->unit_mask)
							 ? g_strdup(mask + 1)
							 : g_ascii_strup(request->spec->unit_mask, -1);
	return name_event(request, shown, programmed, known.description);
}

static Resolution resolve_model(const Request *request)
{
	const char *name = request->spec->name;
	const char *colons = strstr(name, "::");
	const Model *model = event_catalog_model(request->catalog);

	if (colons) {
		g_autofree char *table = g_strndup(name, (gsize)(colons - name));
		if (!core_at(request, 0))
			return RESOLVE_NO_PMU;
		if (!model || g_ascii_strcasecmp(table, model->name) != 0) {
			error_set(request->error, THRESH_ERROR_USAGE,
				  "%s is the table of another CPU; leave '%s::' out", table, table);
			return RESOLVE_FAILED;
		}
		name = colons + 2;
	}
	g_autofree char *shown = g_ascii_strup(name, -1);
	return resolve_in_model(request, name, shown);
}

static const ArmEquivalent *arm_equivalent(const ClassicEvent *classic, const Pmu *pmu)
{
	const ArmEquivalent *fallback = classic->arm;

	for (const ArmEquivalent *choice = classic->arm; choice->event; choice++) {
		g_autofree char *listed = pmu_find_event(pmu, choice->event);
		if (listed)
			return choice;
		if (choice->fallback)
			fallback = choice;
	}
	return fallback;
}

static char *program_arm_classic(const Request *request, const ClassicEvent *classic)
{
	GString *programmed = g_string_new(NULL);
	const Pmu *pmu = NULL;

	for (guint i = 0; (pmu = core_at(request, i)); i++) {
		const ArmEquivalent *choice = arm_equivalent(classic, pmu);
		add_encoding(request, pmu, (struct perf_event_attr){ .type = pmu->type, .config = choice->code });
		request->event->nearest |= choice->nearest;
		g_string_append_printf(programmed, "%s%s::%s", i ? " and " : "", pmu->name, choice->event);
	}
	return g_string_free(programmed, FALSE);
}

static char *program_x86_classic(const Request *request, const ClassicEvent *classic)
{
	const Model *model = is_hybrid(request) ? NULL : event_catalog_model(request->catalog);

	for (const X86Equivalent *choice = classic->x86; model && choice->event; choice++) {
		struct perf_event_attr attr = { 0 };
		const char *reason = NULL;
		if (choice->models && !g_pattern_match_simple(choice->models, model->name))
			continue;
		char *programmed = model_encode(model, choice->event, &attr, &reason);
		if (programmed) {
			program_from_model(request, attr);
			request->event->nearest = choice->nearest;
			return programmed;
		}
	}
	return NULL;
}

static Resolution program_classic(const Request *request, const ClassicEvent *classic, const char *name)
{
	Event *event = request->event;

	event->programmed = pmu_is_arm(core_at(request, 0)) ? program_arm_classic(request, classic)
							    : program_x86_classic(request, classic);
	if (!event->programmed) {
		bool intel = g_str_equal(core_at(request, 0)->name, "cpu_core");
		if (resolve_generic_name(request, classic->generic) != RESOLVED)
			return RESOLVE_UNKNOWN;
		event->nearest = classic->generic_nearest && !(intel && classic->generic_exact_on_intel);
		g_free(event->name);
		g_free(event->description);
	}
	event->name = g_strdup(name);
	event->description = g_strdup(classic->description);
	return RESOLVED;
}

static Resolution resolve_classic(const Request *request)
{
	const char *name = NULL;
	const ClassicEvent *classic = classic_find(request->spec->name, &name);
	const char *mask = request->spec->unit_mask;

	if (!classic)
		return RESOLVE_UNKNOWN;
	if (!core_at(request, 0))
		return RESOLVE_NO_PMU;

	Resolution resolution = RESOLVE_FAILED;
	if (!mask || event_mask_is_default(name, mask))
		resolution = program_classic(request, classic, name);
	else if ((resolution = resolve_in_model(request, name, name)) == RESOLVE_UNKNOWN)
		resolution = refuse_mask(request, name); /* a mask means nothing to an equivalent */
	request->event->threshold = classic->threshold;
	return resolution;
}

static Resolution resolve_raw(const Request *request)
{
	g_autofree char *name = g_ascii_strdown(request->spec->name, -1);
	const char *digits = name + (g_str_has_prefix(name, "r0x") ? 3 : 1);
	guint64 config = 0;
	const Pmu *pmu = NULL;

	if (*name != 'r' || !g_ascii_string_to_unsigned(digits, 16, 0, G_MAXUINT64, &config, NULL))
		return RESOLVE_UNKNOWN;
	if (!core_at(request, 0))
		return RESOLVE_NO_PMU;
	if (request->spec->unit_mask)
		return refuse_mask(request, name);
	for (guint i = 0; (pmu = core_at(request, i)); i++)
		add_encoding(request, pmu, (struct perf_event_attr){ .type = pmu->type, .config = config });
	return name_event(request, name, name, "A raw event code");
}

/* "uncore_imc" stands for uncore_imc_0, uncore_imc_1 and so on, and "cpu" for every kind of core. */
static bool pmu_answers_to(const Pmu *pmu, const char *name)
{
	size_t length = strlen(name);
	const char *rest = pmu->name + MIN(length, strlen(pmu->name));

	if (pmu->core && g_str_equal(name, "cpu"))
		return true;
	return g_ascii_strncasecmp(pmu->name, name, length) == 0 &&
	       (!*rest || (*rest == '_' && !rest[1 + strspn(rest + 1, "0123456789")]));
}

static bool program_terms(const Request *request, const Pmu *pmu, const char *terms)
{
	Event *event = request->event;
	const char *mask = request->spec->unit_mask;
	g_autofree char *all = g_strconcat(terms, mask ? ",umask=" : NULL, mask, NULL);
	struct perf_event_attr attr = { 0 };

	if (!pmu_encode(pmu, all, &attr, request->error))
		return false;
	add_encoding(request, pmu, attr);
	if (event->programmed)
		return true;

	g_autofree char *listed = pmu_find_event(pmu, terms);
	g_autofree char *scale = listed ? sysfs_text("%s/events/%s.scale", pmu->path, listed) : NULL;
	event->scale = scale ? g_ascii_strtod(scale, NULL) : 1;
	event->unit = listed ? sysfs_text("%s/events/%s.unit", pmu->path, listed) : NULL;
	event->programmed = g_strdup_printf("%s/%s/", pmu->name, all);
	event->description = g_strdup_printf("An event of the PMU %s", pmu->name);
	if (mask && event_spec_mask_value(mask, &event->unit_mask))
		event->unit_mask_name = g_strdup(mask);
	return true;
}

/* PMU/TERMS/, or the bare name of a sysfs event. */
static Resolution resolve_sysfs(const Request *request)
{
	g_autofree char *name = g_ascii_strdown(request->spec->name, -1);
	g_auto(GStrv) parts = g_strsplit(name, "/", 3);
	const GPtrArray *pmus = event_catalog_pmus(request->catalog);
	bool bare = !parts[1];

	if (!bare && (!*parts[1] || (parts[2] && *parts[2])))
		return RESOLVE_UNKNOWN;
	for (guint i = 0; i < pmus->len; i++) {
		const Pmu *pmu = pmus->pdata[i];
		g_autofree char *listed = bare ? pmu_find_event(pmu, name) : NULL;
		bool other_kind = request->event->encoding_count && request->event->machine_wide != pmu->machine_wide;
		if ((bare ? listed && !other_kind : pmu_answers_to(pmu, parts[0])) &&
		    !program_terms(request, pmu, bare ? listed : parts[1]))
			return RESOLVE_FAILED;
	}
	if (!request->event->encoding_count)
		return !bare && g_str_has_prefix(name, "cpu") && !core_at(request, 0) ? RESOLVE_NO_PMU
										      : RESOLVE_UNKNOWN;
	request->event->name = g_steal_pointer(&name);
	return RESOLVED;
}

/* SUBSYSTEM:EVENT, where tracefs is mounted. */
static Resolution resolve_tracepoint(const Request *request)
{
	const char *name = request->spec->name;
	g_autofree char *folder = g_strdelimit(g_strdup(name), ":", '/');

	if (!strchr(name, ':') || strpbrk(name, "/."))
		return RESOLVE_UNKNOWN;
	int64_t id = sysfs_int(-1, "%s/sys/kernel/tracing/events/%s/id", event_catalog_root(request->catalog), folder);
	if (id < 0)
		return RESOLVE_UNKNOWN;
	if (request->spec->unit_mask)
		return refuse_mask(request, name);
	add_encoding(request, NULL, (struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT, .config = (uint64_t)id });
	request->event->threshold = 11;
	return name_event(request, name, name, "A tracepoint");
}

/* Without a PMU, another CPU's event is as much out of reach as this one's, and for the same reason. */
static Resolution resolve_foreign(const Request *request)
{
	const char *name = request->spec->name;
	g_autofree char *bare = g_strndup(name, strcspn(name, ":."));

	return !core_at(request, 0) && (classic_meaning(name) || model_any_has_event(bare)) ? RESOLVE_NO_PMU
											    : RESOLVE_UNKNOWN;
}

Resolution event_resolve(EventCatalog *catalog, const EventSpec *spec, Event *event, GError **error)
{
	/* Those that need no tables come first, so that the common events cost nothing to look up. */
	static Resolution (*const resolvers[])(const Request *) = {
		resolve_classic, resolve_generic,    resolve_raw,     resolve_model,
		resolve_sysfs,   resolve_tracepoint, resolve_foreign,
	};
	const Request request = { catalog, spec, event, error };
	Resolution resolution = RESOLVE_UNKNOWN;

	for (size_t i = 0; resolution == RESOLVE_UNKNOWN && i < G_N_ELEMENTS(resolvers); i++)
		resolution = resolvers[i](&request);
	return resolution;
}
