#include "report/views/csv.h"

#include "libutil/csv.h"

typedef struct {
	json_object *events;
	GPtrArray *titles;
	GHashTable *columns; /* for each title, one more than its index */
	GPtrArray *rows;     /* each of json_objects, by column */
} Flattener;

static void put(Flattener *flat, GPtrArray *cells, const char *title, json_object *value)
{
	unsigned column = GPOINTER_TO_UINT(g_hash_table_lookup(flat->columns, title));

	if (!column) {
		g_ptr_array_add(flat->titles, g_strdup(title));
		column = flat->titles->len;
		g_hash_table_insert(flat->columns, flat->titles->pdata[column - 1], GUINT_TO_POINTER(column));
	}
	if (cells->len < column)
		g_ptr_array_set_size(cells, (int)column);
	cells->pdata[column - 1] = value;
}

static void put_ratio(Flattener *flat, GPtrArray *cells, const char *key, json_object *ratio)
{
	static const char *const members[] = { "value", "low", "high", "unreliable" };
	const char *prefix = g_str_has_prefix(key, "inclusive") ? "inclusive " : "";

	for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
		g_autofree char *title =
			g_strconcat(prefix, json_get_text(ratio, "name"), i ? " " : NULL, members[i], NULL);
		json_object *value = NULL;
		if (json_object_object_get_ex(ratio, members[i], &value))
			put(flat, cells, title, value);
	}
}

static void put_array(Flattener *flat, GPtrArray *cells, const char *key, json_object *array)
{
	for (size_t i = 0; i < json_object_array_length(array); i++) {
		json_object *item = json_object_array_get_idx(array, i);
		if (g_str_has_suffix(key, "ratios")) {
			put_ratio(flat, cells, key, item);
		} else if (!json_object_is_type(item, json_type_object)) {
			g_autofree char *title = g_strconcat(
				json_get_text(json_object_array_get_idx(flat->events, i), "label"), " ", key, NULL);
			put(flat, cells, title, item);
		}
	}
}

static void add_row(Flattener *flat, json_object *row)
{
	GPtrArray *cells = g_ptr_array_new();

	g_ptr_array_add(flat->rows, cells);
	json_object_object_foreach(row, key, value)
	{
		if (json_object_is_type(value, json_type_array))
			put_array(flat, cells, key, value);
		else
			put(flat, cells, key, value);
	}

	json_object *source = json_member(json_object_array_get_idx(flat->events, 0), "source", json_type_string);
	if (g_strcmp0(json_object_get_string(source), "simulated") == 0)
		put(flat, cells, "source", source);
}

static void add_parts(Flattener *flat, json_object *row)
{
	static const char *const parts[] = { "details", "callers", "callees" };

	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		json_object *array = json_member(row, parts[i], json_type_array);
		for (size_t k = 0; array && k < json_object_array_length(array); k++) {
			json_set_text(json_object_array_get_idx(array, k), "part", parts[i]);
			add_row(flat, json_object_array_get_idx(array, k));
		}
	}
}

static void print_cells(const GPtrArray *cells, unsigned columns, FILE *out)
{
	for (unsigned i = 0; i < columns; i++) {
		json_object *value = i < cells->len ? cells->pdata[i] : NULL;
		if (json_object_is_type(value, json_type_string))
			csv_put_text(out, json_object_get_string(value));
		else if (value)
			fputs(json_object_get_string(value), out);
		fputc(i + 1 < columns ? ',' : '\n', out);
	}
}

void csv_print(json_object *document, bool titles, FILE *out)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) columns = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) flattened = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	Flattener flat = { json_member(document, "events", json_type_array), names, columns, flattened };
	json_object *rows = json_member(document, "rows", json_type_array);

	for (size_t i = 0; i < json_object_array_length(rows); i++) {
		add_row(&flat, json_object_array_get_idx(rows, i));
		add_parts(&flat, json_object_array_get_idx(rows, i));
	}
	for (unsigned i = 0; titles && i < names->len; i++) {
		csv_put_text(out, names->pdata[i]);
		fputc(i + 1 < names->len ? ',' : '\n', out);
	}
	for (unsigned i = 0; i < flattened->len; i++)
		print_cells(flattened->pdata[i], names->len, out);
}
