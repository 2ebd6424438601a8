/* Which symbols are shown, and in what order. */
#include <string.h>

#include "compat/opreport/layout.h"
#include "libutil/order.h"

typedef struct {
	Profile *profile;
	const Layout *layout;
} Sorting;

static int compare_by(Profile *profile, SortKey key, const Entry *first, const Entry *second)
{
	const RowKey *a = &first->row->key, *b = &second->row->key;

	switch (key) {
	case SORT_SAMPLE:
		return ORDER(second->sums[0].period, first->sums[0].period);
	case SORT_IMAGE:
		return strcmp(a->image->long_name, b->image->long_name);
	case SORT_APPLICATION:
		return strcmp(first->application, second->application);
	case SORT_SYMBOL:
		return strcmp(first->row->symbol_label, second->row->symbol_label);
	case SORT_DEBUG:
		return function_compare_sources(profile, a->function, b->function);
	default:
		return ORDER(a->function->address, b->function->address);
	}
}

static int compare_entries(const void *a, const void *b, void *data)
{
	const Sorting *sorting = data;
	const Layout *layout = sorting->layout;
	int order = 0;

	/* Labels are distinct within an image, so the keys after the symbol never matter unasked. */
	for (size_t i = 0; !order && i <= layout->sort_count + SORT_SYMBOL; i++)
		order = compare_by(sorting->profile,
				   i < layout->sort_count ? layout->sort[i] : (SortKey)(i - layout->sort_count),
				   *(Entry *const *)a, *(Entry *const *)b);
	return layout->reverse ? -order : order;
}

void layout_sort(Profile *profile, const Layout *layout, GPtrArray *entries)
{
	g_ptr_array_sort_with_data(entries, compare_entries, &(Sorting){ profile, layout });
}

bool layout_passes(const Model *model, const Layout *layout, const Entry *entry, const Entry *totals)
{
	for (size_t i = 0; i < model->classes->len; i++)
		if (sums_percent(&entry->sums[i], totals ? &totals->sums[i] : &model_class(model, i)->total) >=
		    layout->threshold)
			return true;
	return false;
}
