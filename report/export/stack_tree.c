#include "report/export/stack_tree.h"

#include "libutil/text.h"
#include "report/export/common.h"

struct stack_tree {
	TreeOptions options;
	GStringChunk *texts;
	Ledger *frames;
	Ledger *nodes;
	Ledger *stacks;

	Ledger *known_frames;  /* a function, thread or image: its TreeFrame */
	Ledger *known_callers; /* a profile, root and stack id: the node of the innermost caller */
	GPtrArray *pending;
};

StackTree *stack_tree_new(TreeOptions options, size_t sum_count)
{
	StackTree *tree = g_new(StackTree, 1);

	*tree = (StackTree){
		.options = options,
		.texts = g_string_chunk_new(1 << 16),
		.frames = ledger_new(0, g_free),
		.nodes = ledger_new(0, NULL),
		.stacks = ledger_new(sum_count, NULL),
		.known_frames = ledger_new(0, NULL),
		.known_callers = ledger_new(0, NULL),
		.pending = g_ptr_array_new(),
	};
	return tree;
}

void stack_tree_free(StackTree *tree)
{
	if (!tree)
		return;
	g_string_chunk_free(tree->texts);
	ledger_free(tree->frames);
	ledger_free(tree->nodes);
	ledger_free(tree->stacks);
	ledger_free(tree->known_frames);
	ledger_free(tree->known_callers);
	g_ptr_array_unref(tree->pending);
	g_free(tree);
}

static const char *intern(StackTree *tree, const char *text)
{
	return g_string_chunk_insert_const(tree->texts, text);
}

static const char *image_key(StackTree *tree, const ProfileImage *image)
{
	g_autofree char *base = g_path_get_basename(image->shown_as->image.name);

	return intern(tree, tree->options & TREE_BASE_NAMES ? base : image->shown_as->long_name);
}

static TreeFrame *named_frame(StackTree *tree, FrameKind kind, const char *name)
{
	g_autofree char *printable = text_printable(name);
	LedgerEntry *entry = ledger_entry(tree->frames, intern(tree, printable), NULL, kind);

	if (!entry->data)
		entry->data =
			g_memdup2(&(TreeFrame){ entry->index, kind, entry->key.first, NULL, NULL }, sizeof(TreeFrame));
	return entry->data;
}

static const TreeFrame *function_frame(StackTree *tree, Profile *profile, const ProfileFunction *function)
{
	LedgerEntry *known = ledger_entry(tree->known_frames, function, NULL, 0);
	ImageKind image = function->image->image.kind;

	if (known->data)
		return known->data;
	LedgerEntry *entry = ledger_entry(tree->frames, intern(tree, function->name ? function->name : ""),
					  image_key(tree, function->image), function->inlined);
	if (!entry->data) {
		bool kernel = image == IMAGE_KERNEL || image == IMAGE_MODULE || image == IMAGE_IDLE;
		g_autofree char *name = export_function_name(profile, function);
		TreeFrame frame = { entry->index, kernel ? FRAME_KERNEL : FRAME_USER, intern(tree, name), function,
				    profile };
		entry->data = g_memdup2(&frame, sizeof(frame));
	}
	known->data = entry->data;
	return known->data;
}

/* `owner` is what has the name, and saves looking it up again. */
static LedgerEntry *add_named(StackTree *tree, LedgerEntry *parent, FrameKind kind, const void *owner, const char *name)
{
	LedgerEntry *known = ledger_entry(tree->known_frames, owner, NULL, 0);

	if (!known->data)
		known->data = named_frame(tree, kind, name);
	return ledger_entry(tree->nodes, parent, known->data, 0);
}

/* One node, or with inlined frames one for each, outermost first. */
static LedgerEntry *add_place(StackTree *tree, LedgerEntry *node, Profile *profile, const ProfileImage *image,
			      uint64_t offset)
{
	const Location *location = profile_locate(profile, image, offset, profile_detail(profile, false));
	guint base = tree->pending->len;

	for (; location; location = location->inlined_at)
		g_ptr_array_add(tree->pending, (void *)function_frame(tree, profile, location->function));
	while (tree->pending->len > base)
		node = ledger_entry(tree->nodes, node, g_ptr_array_steal_index(tree->pending, tree->pending->len - 1),
				    0);
	return node;
}

/* Climbs only as far as the first caller that is in the tree already. */
static LedgerEntry *add_callers(StackTree *tree, LedgerEntry *root, Profile *profile, uint32_t stack)
{
	LedgerEntry *node = root;

	for (; stack >= STACK_FIRST_FRAME; stack = profile_frame(profile, stack).caller) {
		LedgerEntry *known = ledger_entry(tree->known_callers, profile, root, stack);
		if (known->data) {
			node = known->data;
			break;
		}
		g_ptr_array_add(tree->pending, known);
	}
	if (stack == STACK_CUT)
		node = add_named(tree, root, FRAME_CUT, tree, CUT_FRAME_NAME);
	while (tree->pending->len) {
		LedgerEntry *known = g_ptr_array_steal_index(tree->pending, tree->pending->len - 1);
		StackFrame frame = profile_frame(profile, (uint32_t)known->key.number);
		node = add_place(tree, node, profile, profile_image(profile, frame.image), frame.offset);
		known->data = node;
	}
	return node;
}

LedgerEntry *stack_tree_add(StackTree *tree, Profile *profile, const ProfileSample *sample)
{
	const ProfileImage *image = sample->image->shown_as;
	LedgerEntry *node = NULL;

	if (tree->options & TREE_PROCESSES)
		node = add_named(tree, NULL, FRAME_PROCESS, sample->thread, export_process_name(sample->thread));
	if (sample->stack == STACK_NONE && tree->options & TREE_IMAGES)
		node = add_named(tree, node, FRAME_IMAGE, image, image->short_name);
	node = add_callers(tree, node, profile, sample->stack);
	return ledger_entry(tree->stacks, add_place(tree, node, profile, sample->image, sample->offset), NULL, 0);
}

const Ledger *stack_tree_frames(const StackTree *tree)
{
	return tree->frames;
}

const Ledger *stack_tree_nodes(const StackTree *tree)
{
	return tree->nodes;
}

const Ledger *stack_tree_stacks(const StackTree *tree)
{
	return tree->stacks;
}
