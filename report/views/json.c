#include "report/views/json.h"

#include <inttypes.h>
#include <string.h>

#include "report/query/ratio.h"

static json_object *add_object(json_object *array)
{
	json_object *object = json_object_new_object();

	json_object_array_add(array, object);
	return object;
}

static void set_id(json_object *object, const char *key, int64_t id)
{
	json_object_object_add(object, key, id < 0 ? NULL : json_object_new_int64(id));
}

static void set_line(json_object *object, const char *file, unsigned line)
{
	json_set_text(object, "file", file);
	set_id(object, "line", line ? (int64_t)line : -1);
}

/* As text, since many readers round integers above 2^53. */
void json_set_address(json_object *object, uint64_t address)
{
	char text[sizeof("0x") + 16];

	g_snprintf(text, sizeof(text), "0x%" PRIx64, address);
	json_set_text(object, "address", text);
}

static void set_image(json_object *object, const ProfileImage *image)
{
	json_set_text(object, "image", image->image.name);
	if (strcmp(image->long_name, image->image.name) != 0)
		json_set_text(object, "build_id",
			      image->image.build_id ? image->image.build_id : image->image.identity);
}

static void set_symbol(json_object *object, const Profile *profile, const Row *row)
{
	const ProfileFunction *function = row->key.function;
	const char *style = query_option_last(profile_options(profile)->demangle);
	bool shortened = function->name && style && g_ascii_strcasecmp(style, "smart") == 0;

	json_set_text(object, "symbol", shortened ? row->symbol_label : function->name);
	if (function->unnamed)
		json_set_bool(object, "unnamed", true);
	if (function->inlined)
		json_set_bool(object, "inlined", true);
}

static void set_task(json_object *object, const RowKey *key, bool thread)
{
	json_set_text(object, thread ? "thread" : "process", thread ? key->thread : key->process);
	set_id(object, "pid", key->pid);
	if (thread)
		set_id(object, "tid", key->tid);
	if (key->folded)
		json_set_bool(object, "folded", true);
}

static void set_key(json_object *object, const Profile *profile, const Row *row, Key key)
{
	const RowKey *own = &row->key;

	switch (key) {
	case KEY_IMAGE:
		set_image(object, own->image);
		break;
	case KEY_SYMBOL:
		set_symbol(object, profile, row);
		break;
	case KEY_CPU:
	case KEY_NODE:
		set_id(object, key_name(key), key == KEY_CPU ? own->cpu : own->node);
		break;
	case KEY_PROCESS:
	case KEY_THREAD:
		set_task(object, own, key == KEY_THREAD);
		break;
	case KEY_LINE:
		set_line(object, own->file, own->line);
		break;
	case KEY_ADDRESS:
		set_image(object, own->image);
		json_set_address(object, own->address);
		break;
	default:
		json_set_text(object, key_name(key), row_text(row, key));
	}
}

void json_set_keys(json_object *object, const Profile *profile, const KeyList *keys, const Row *row)
{
	for (size_t i = 0; i < keys->count; i++)
		set_key(object, profile, row, keys->keys[i]);
}

static void set_ratios(json_object *object, const char *key, const Profile *profile, const SampleSums *sums)
{
	json_object *ratios = json_set_array(object, key);

	for (size_t i = 0; i < profile_ratio_count(profile); i++) {
		RatioValue value = profile_ratio_of(profile, i, sums);
		json_object *ratio = add_object(ratios);
		json_set_text(ratio, "name", profile_ratio(profile, i)->name);
		json_set_real(ratio, "value", value.value);
		json_set_real(ratio, "low", value.low);
		json_set_real(ratio, "high", value.high);
		if (value.state != RATIO_KNOWN)
			json_set_text(ratio, "reason", value.state == RATIO_TOO_FEW ? "too few samples" : "undefined");
		if (profile_ratio(profile, i)->unreliable)
			json_set_bool(ratio, "unreliable", true);
	}
}

static void set_sums(json_object *object, const Profile *profile, const SampleSums *sums, const SampleSums *totals,
		     bool inclusive)
{
	json_object *samples = json_set_array(object, inclusive ? "inclusive_samples" : "samples");
	json_object *counts = json_set_array(object, inclusive ? "inclusive_counts" : "counts");
	json_object *percent = json_set_array(object, inclusive ? "inclusive_percent" : "percent");

	for (size_t i = 0; i < profile_event_count(profile); i++) {
		json_object_array_add(samples, json_object_new_uint64(sums[i].samples));
		json_object_array_add(counts, json_object_new_uint64(sums[i].period));
		json_object_array_add(percent, json_real(sums_percent(&sums[i], &totals[i])));
	}
	set_ratios(object, inclusive ? "inclusive_ratios" : "ratios", profile, sums);
}

void json_set_figures(json_object *object, const Profile *profile, const SampleSums *sums, const SampleSums *totals)
{
	set_sums(object, profile, sums, totals, false);
}

static void set_figures(json_object *object, const Table *table, const SampleSums *sums, bool inclusive)
{
	set_sums(object, table->profile, sums, inclusive ? table->inclusive_totals : table->totals, inclusive);
}

static void set_place(json_object *object, const View *view, const KeyList *keys, const Row *row)
{
	const ProfileFunction *function = row->key.function;

	if (keys_have(keys, KEY_ADDRESS) && view->style.debug_info) {
		const Location *location = row_location(view->profile, row);
		set_line(object, location->file, location->line);
	}
	if (keys_have(keys, KEY_ADDRESS) || !function)
		return;
	if ((view->style.show_address || view->style.details) && function->name && !function->inlined)
		json_set_address(object, function->address);
	if (view->style.debug_info && !keys_have(keys, KEY_FILE) && !keys_have(keys, KEY_LINE)) {
		const Location *start = function_start(view->profile, function);
		set_line(object, start->file, start->line);
	}
}

static json_object *add_row(json_object *rows, const View *view, const Table *table, const Row *row)
{
	json_object *object = add_object(rows);

	json_set_keys(object, view->profile, &table->keys, row);
	set_place(object, view, &table->keys, row);
	set_figures(object, table, row->self, false);
	if (row->inclusive)
		set_figures(object, table, row->inclusive, true);
	if (row->inclusive && profile_is_simulated(view->profile))
		json_set_uint(object, "calls", row->calls);
	if (row->in_cycle)
		json_set_bool(object, "in_cycle", true);
	return object;
}

static void set_calls(json_object *object, const View *view, const Row *row, bool callers)
{
	const GPtrArray *calls = (callers ? call_graph_callers : call_graph_callees)(view->call_graph, row);
	json_object *array = json_set_array(object, callers ? "callers" : "callees");

	for (unsigned i = 0; i < calls->len; i++) {
		const Call *call = calls->pdata[i];
		json_object *other = add_object(array);
		json_set_keys(other, view->profile, &view->table->keys, callers ? call->caller : call->callee);
		set_figures(other, view->table, call->sums, false);
		if (profile_is_simulated(view->profile))
			json_set_uint(other, "calls", call->calls);
	}
}

static void add_nested(json_object *rows, const View *view, const Table *table, const GPtrArray *nested)
{
	for (unsigned i = 0; nested && i < nested->len; i++)
		add_row(rows, view, table, nested->pdata[i]);
}

static void add_table(json_object *rows, const View *view)
{
	g_autoptr(GHashTable) cpus = NULL;

	if (view->by_cpu && table_sort(view->by_cpu, "cpu", false, NULL))
		cpus = table_nest(view->table, view->by_cpu);
	for (unsigned i = 0; i < view->shown->len; i++) {
		const Row *row = view->shown->pdata[i];
		if (cpus) {
			add_nested(rows, view, view->by_cpu, g_hash_table_lookup(cpus, row));
			continue;
		}

		json_object *object = add_row(rows, view, view->table, row);
		if (view->addresses)
			add_nested(json_set_array(object, "details"), view, view->by_address,
				   g_hash_table_lookup(view->addresses, row));
		if (view->call_graph) {
			set_calls(object, view, row, true);
			set_calls(object, view, row, false);
		}
	}
}

static void add_tree(json_object *rows, const View *view)
{
	const KeyList *keys = &view->table->keys;
	unsigned depth = 0;

	for (const CallNode *node = view_next_node(view, call_tree_root(view->tree), &depth);
	     node && (!view->style.limit || json_object_array_length(rows) < view->style.limit);
	     node = view_next_node(view, node, &depth)) {
		json_object *object = add_object(rows);
		json_set_uint(object, "depth", depth - 1);
		for (size_t i = 0; !node->row && i < keys->count; i++)
			json_set_text(object, key_name(keys->keys[i]), NULL);
		if (node->row)
			json_set_keys(object, view->profile, keys, node->row);
		else
			json_set_bool(object, "cut", true);
		set_figures(object, view->table, node->self, false);
		set_figures(object, view->table, node->inclusive, true);
	}
}

static void add_gaps(json_object *rows, const Quality *quality)
{
	for (size_t i = 0; i < quality->gap_count; i++) {
		const QualityGap *gap = &quality->gaps[i];
		json_object *object = add_object(rows);
		json_set_text(object, "reason", gap->label);
		json_set_text(object, "subject", gap->subject);
		json_set_uint(object, "samples", gap->samples);
		json_set_text(object, "cause", gap->cause);
		json_set_text(object, "remedy", gap->remedy);
	}
}

static void set_quality(json_object *object, const Quality *quality)
{
	json_set_uint(object, "samples", quality->samples);
	json_set_uint(object, "named", quality->named);
	json_set_uint(object, "complete_stacks", quality->complete_stacks);
	json_set_uint(object, "cut_stacks", quality->cut_stacks);
}

static void set_event(json_object *object, const ProfileEvent *event)
{
	static const char *const sources[] = {
		[SOURCE_HARDWARE] = "hardware", [SOURCE_SOFTWARE] = "software", [SOURCE_SIMULATED] = "simulated"
	};
	const SessionEvent *own = &event->event;

	json_set_text(object, "name", own->name);
	json_set_uint(object, "threshold", own->threshold);
	json_set_text(object, "source", sources[own->source]);
	json_set_uint(object, "samples", event->recorded.samples);
	json_set_uint(object, "lost", event->totals.lost);
	json_set_bool(object, "throttled", event->totals.throttles > 0);
	json_set_bool(object, "unreliable", event->throttled);
	json_set_text(object, "label", event->label);
	json_set_text(object, "programmed", own->programmed);
	json_set_bool(object, "nearest", own->nearest);
	json_set_uint(object, "frequency", own->frequency);
	json_set_uint(object, "unit_mask", own->unit_mask);
	json_set_bool(object, "kernel", own->kernel);
	json_set_bool(object, "user", own->user);
	json_set_uint(object, "count", event->recorded.period);
	json_set_uint(object, "recorded_samples", event->recorded.samples);
	json_set_uint(object, "idle_samples", event->idle.samples);
	json_set_uint(object, "unsampled", event->unsampled);
	json_set_uint(object, "raised_threshold", event->totals.raised_threshold);
	json_set_bool(object, "scaled", event->scaled);
}

static void set_session(json_object *object, const Profile *profile)
{
	const SessionInfo *info = profile_info(profile);
	ProfileSpan span = profile_span(profile);

	json_set_text(object, "name", profile_name(profile));
	json_set_text(object, "host", info->host);
	json_set_text(object, "cpu_model", info->cpu_model);
	json_set_text(object, "command", info->command);
	json_set_bool(object, "simulated", profile_is_simulated(profile));
	json_set_uint(object, "start_ns", span.start_ns);
	json_set_uint(object, "end_ns", span.end_ns);
	json_set_uint(object, "duration_ns", span.duration_ns);
}

void json_set_profile(json_object *document, const Profile *profile)
{
	set_session(json_set_object(document, "session"), profile);

	json_object *events = json_set_array(document, "events");
	for (size_t i = 0; i < profile_event_count(profile); i++)
		set_event(add_object(events), profile_event(profile, i));

	json_object *ratios = json_set_array(document, "ratios");
	for (size_t i = 0; i < profile_ratio_count(profile); i++) {
		const ProfileRatio *ratio = profile_ratio(profile, i);
		json_object *object = add_object(ratios);
		json_set_text(object, "name", ratio->name);
		json_set_text(object, "unit", ratio->unit);
		json_set_text(object, "description", ratio->description);
		json_set_bool(object, "estimate", ratio->estimate);
		json_set_bool(object, "unreliable", ratio->unreliable);
	}
}

void json_set_warnings(json_object *document, Profile *profile)
{
	json_object *warnings = json_set_array(document, "warnings");

	for (const char *const *text = profile_warnings(profile); *text; text++)
		json_object_array_add(warnings, json_text(*text));
}

/* An event's samples are those of the selection, so that its rows add up to them. */
static void set_selected(json_object *document, const Table *table)
{
	for (size_t i = 0; i < profile_event_count(table->profile); i++) {
		json_object *event = json_object_array_get_idx(json_object_object_get(document, "events"), i);
		json_set_uint(event, "samples", table->totals[i].samples);
		json_set_uint(event, "count", table->totals[i].period);
	}
	set_figures(json_set_object(document, "total"), table, table->totals, false);
}

json_object *json_of_view(const View *view)
{
	json_object *document = json_object_new_object();

	json_set_profile(document, view->profile);
	if (view->table)
		set_selected(document, view->table);
	if (view->quality)
		set_quality(json_set_object(document, "quality"), view->quality);

	json_object *rows = json_set_array(document, "rows");
	if (view->style.kind == VIEW_QUALITY)
		add_gaps(rows, view->quality);
	else if (view->tree)
		add_tree(rows, view);
	else
		add_table(rows, view);
	json_set_warnings(document, view->profile);
	return document;
}

/* json-c escapes the ASCII controls, but leaves DEL, the C1 controls and direction overrides. */
static void print_value(json_object *value, FILE *out)
{
	const char *text =
		json_object_to_json_string_ext(value, JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE);
	const char *start = text;

	for (; *text; text = g_utf8_next_char(text)) {
		gunichar c = (unsigned char)*text < 0x7f ? ' ' : g_utf8_get_char(text);
		if ((c >= 0x7f && c <= 0x9f) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069)) {
			fprintf(out, "%.*s\\u%04x", (int)(text - start), start, c);
			start = g_utf8_next_char(text);
		}
	}
	fputs(start, out);
}

void json_print(json_object *document, FILE *out)
{
	const char *before = "{\n";

	json_object_object_foreach(document, key, value)
	{
		size_t length = json_object_is_type(value, json_type_array) ? json_object_array_length(value) : 0;
		fprintf(out, "%s  \"%s\": ", before, key);
		for (size_t i = 0; i < length; i++) {
			fputs(i ? ",\n    " : "[\n    ", out);
			print_value(json_object_array_get_idx(value, i), out);
		}
		if (length)
			fputs("\n  ]", out);
		else
			print_value(value, out);
		before = ",\n";
	}
	fputs("\n}\n", out);
}
