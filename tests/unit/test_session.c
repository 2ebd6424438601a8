/* The writer, folds and the reader together, against a plain model of what was given. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "libutil/clock.h"
#include "session/expiry.h"
#include "session/files.h"
#include "session/folder.h"
#include "session/format/block.h"
#include "session/reader.h"
#include "session/writer.h"

static const SessionInfo info = { .host = "here", .cpu_mhz = 2500.5, .stack_depth = 8 };
static const SessionEvent ticks = { .name = "ticks", .threshold = 1000, .user = true };
static const SessionEvent misses = { .name = "misses", .frequency = 99, .kernel = true };

static int make_dir(void **state)
{
	*state = g_dir_make_tmp("thresh-test-XXXXXX", NULL);
	return *state ? 0 : -1;
}

static int remove_dir(void **state)
{
	g_autofree char *dir = *state;

	return files_remove(AT_FDCWD, dir) ? 0 : -1;
}

static SessionWriter *open_writer(const char *dir, const char *name, const SessionInfo *with)
{
	g_autoptr(GError) error = NULL;
	SessionWriter *writer = session_writer_open(dir, name, with, &error);

	assert_string_equal(error ? error->message : "", "");
	return writer;
}

static Session *open_session(const char *dir, const char *name)
{
	g_autoptr(GError) error = NULL;
	Session *session = session_open(dir, name, &error);

	assert_string_equal(error ? error->message : "", "");
	return session;
}

static uint32_t add_image(SessionWriter *writer, unsigned number)
{
	g_autofree char *name = g_strdup_printf("/lib/image %u.so", number);
	g_autofree char *identity = g_strdup_printf("abc%u", number);

	return session_writer_image(writer, &(SessionImage){ .name = name, .identity = identity });
}

static void add_samples(SessionWriter *writer, unsigned image, uint32_t thread, uint64_t offset, uint64_t samples)
{
	SampleKey key = { session_writer_event(writer, &ticks), add_image(writer, image), 0, thread, 0, offset };

	session_writer_add_samples(writer, &(SampleRow){ key, { samples, samples * 1000, (double)samples * 1e6 } });
}

/* Sums by a key that is spelled out in names, so that it does not depend on any id. */
typedef struct {
	Session *session;
	GHashTable *sums;
	uint64_t samples;
} Tally;

static Tally tally_new(void)
{
	return (Tally){ .sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
}

static void tally_clear(Tally *tally)
{
	g_hash_table_unref(tally->sums);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tally, tally_clear)

static void tally_add(Tally *tally, const char *key, const SampleSums *more)
{
	SampleSums *sums = g_hash_table_lookup(tally->sums, key);

	if (!sums)
		g_hash_table_insert(tally->sums, g_strdup(key), sums = g_new0(SampleSums, 1));
	sums->samples += more->samples;
	sums->period += more->period;
	sums->period_squares += more->period_squares;
	tally->samples += more->samples;
}

#define KEY_FORMAT "%s|%s|%d|%s|%" PRIx64

static void tally_rows(void *data, const SampleRow *rows, size_t count)
{
	Tally *tally = data;

	for (const SampleRow *row = rows; row < rows + count; row++) {
		g_autoptr(GString) key = g_string_new(NULL);
		uint32_t stack = row->key.stack;
		g_string_printf(key, KEY_FORMAT, session_event(tally->session, row->key.event)->name,
				session_image(tally->session, row->key.image)->name, row->key.cpu,
				session_thread(tally->session, row->key.thread)->program, row->key.offset);
		for (; stack >= STACK_FIRST_FRAME; stack = session_frame(tally->session, stack).caller)
			g_string_append_printf(key, "<%" PRIu64, session_frame(tally->session, stack).offset);
		tally_add(tally, key->str, &row->sums);
	}
}

static Tally tally_of(Session *session, void (*scan)(Session *, const SessionScan *))
{
	Tally tally = tally_new();

	tally.session = session;
	scan(session, &(SessionScan){ .rows = tally_rows, .data = &tally });
	return tally;
}

static void count_rows(void *data, const SampleRow *rows, size_t count)
{
	for (size_t i = 0; i < count; i++)
		*(uint64_t *)data += rows[i].sums.samples;
}

static uint64_t samples_in(Session *session)
{
	uint64_t by_rows = 0, by_index = 0;

	session_scan_sums(session, &(SessionScan){ .rows = count_rows, .data = &by_index });
	session_scan_rows(session, &(SessionScan){ .rows = count_rows, .data = &by_rows });
	assert_int_equal(by_rows, by_index);
	return by_rows;
}

static char *warnings_of(Session *session)
{
	return g_strjoinv("\n", (char **)session_warnings(session));
}

static void assert_no_warning(Session *session)
{
	g_autofree char *warnings = warnings_of(session);

	assert_string_equal(warnings, "");
}

static void assert_holds(const char *dir, const Tally *expected)
{
	g_autoptr(Session) session = open_session(dir, "s");
	g_auto(Tally) found = tally_of(session, session_scan_rows);
	GHashTableIter iterator;

	assert_int_equal(samples_in(session), expected->samples);
	assert_int_equal(g_hash_table_size(found.sums), g_hash_table_size(expected->sums));
	g_hash_table_iter_init(&iterator, expected->sums);
	for (void *key, *value; g_hash_table_iter_next(&iterator, &key, &value);) {
		const SampleSums *want = value, *got = g_hash_table_lookup(found.sums, key);
		assert_non_null(got);
		assert_int_equal(got->samples, want->samples);
		assert_int_equal(got->period, want->period);
		assert_true(ABS(got->period_squares - want->period_squares) <= want->period_squares * 1e-6);
	}
	assert_no_warning(session);
}

static void add_random_row(SessionWriter *writer, GRand *random, uint32_t thread, const char *program, Tally *model)
{
	const SessionEvent *event = g_rand_boolean(random) ? &ticks : &misses;
	unsigned image = (unsigned)g_rand_int_range(random, 0, 3);
	uint64_t period = event == &ticks ? 1000 : g_rand_int(random);
	SampleRow row = {
		.key = { session_writer_event(writer, event), add_image(writer, image), g_rand_int_range(random, -1, 2),
			 thread, STACK_COMPLETE, (uint64_t)g_rand_int_range(random, -3, 20) << (image * 20) },
		.sums = { 1, period, (double)period * (double)period },
	};
	g_autofree char *name = g_strdup_printf("/lib/image %u.so", image);
	g_autoptr(GString) callers = g_string_new(NULL);

	for (int depth = g_rand_int_range(random, 0, 4); depth > 0; depth--) {
		uint64_t site = (uint64_t)g_rand_int_range(random, 0, 4);
		row.key.stack = session_writer_frame(writer, (StackFrame){ row.key.stack, row.key.image, site });
		g_string_prepend_c(g_string_prepend_c(callers, (char)('0' + site)), '<');
	}
	g_autofree char *key =
		g_strdup_printf(KEY_FORMAT "%s", event->name, name, row.key.cpu, program, row.key.offset, callers->str);
	session_writer_add_samples(writer, &row);
	tally_add(model, key, &row.sums);
}

static void add_random_threads(SessionWriter *writer, GRand *random, int count, Tally *model)
{
	while (count--) {
		SessionThread thread = { .pid = g_rand_int_range(random, 1, 500), .tid = 7 };
		thread.program = g_rand_boolean(random) ? "/bin/a" : "/bin/b";
		uint32_t id = session_writer_add_thread(writer, &thread);
		for (int rows = g_rand_int_range(random, 0, 40); rows > 0; rows--)
			add_random_row(writer, random, id, thread.program, model);
		thread.exited = g_rand_int_range(random, 0, 10) > 0;
		session_writer_update_thread(writer, id, &thread);
	}
}

static void test_any_order_of_flushes_folds_and_restarts_keeps_every_row(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(SessionWriter) writer = open_writer(*state, "s", &info);
	g_auto(Tally) model = tally_new();

	for (int round = 0; round < 24; round++) {
		add_random_threads(writer, random, 20, &model);
		assert_true(g_rand_int_range(random, 0, 3) ? session_writer_flush(writer, NULL)
							   : session_writer_fold(writer, NULL));
		assert_holds(*state, &model);
		if (g_rand_int_range(random, 0, 4) == 0) {
			session_writer_free(writer);
			writer = open_writer(*state, "s", &info);
		}
	}
}

static void test_tables_come_back_as_given(void **state)
{
	const ImageSegment segment = { 0x1000, 0x401000, 0x2345 };
	const char *const sections[] = { ".text", ".init.text" };
	SessionImage image = { IMAGE_MODULE, "mod\xff", "00ff", "00ff", true, NULL, &segment, 1, sections, 2 };
	g_autoptr(SessionWriter) writer = open_writer(*state, "s", &info);
	uint32_t event = session_writer_event(writer, &misses);
	uint32_t id = session_writer_image(writer, &image);

	for (uint64_t i = 1; i <= 2; i++) {
		session_writer_add_totals(writer, event, 3, &(EventTotals){ .lost = 5, .raised_threshold = 90 / i });
		session_writer_add_span(writer, 100 * i, 100 * i + 30);
		session_writer_note(writer, "topic", i == 1 ? "old" : "new");
		session_writer_add_arc(writer, &(CallArc){ ARC_JUMP, event, 0, id, id, 9, 4, 2, 7 });
		image.problem = i == 1 ? NULL : "gone";
		assert_int_equal(session_writer_image(writer, &image), id);
		assert_true(session_writer_fold(writer, NULL));
	}

	g_autoptr(Session) session = open_session(*state, "s");
	const SessionImage *read = session_image(session, id);
	size_t count = 0;
	assert_true(session_is_live(session));
	assert_string_equal(session_info(session)->host, "here");
	assert_true(session_info(session)->cpu_mhz == 2500.5);
	assert_int_equal(session_event(session, event)->frequency, 99);
	assert_string_equal(read->name, "mod\xff");
	assert_string_equal(read->problem, "gone");
	assert_string_equal(read->sections[1], ".init.text");
	assert_memory_equal(read->segments, &segment, sizeof(segment));
	const CounterTotals *totals = session_totals(session, &count);
	assert_true(count == 1 && totals->cpu == 3 && totals->totals.lost == 10 &&
		    totals->totals.raised_threshold == 90);
	SessionTimes times = session_times(session);
	assert_true(times.start_ns == 100 && times.end_ns == 230 && times.sampled_ns == 60);
	const CallArc *arc = session_arcs(session, &count);
	assert_true(count == 1 && arc->kind == ARC_JUMP && arc->target_offset == 4 && arc->count == 4 &&
		    arc->cost == 14);
	g_autofree char *warnings = warnings_of(session);
	assert_string_equal(warnings, "new");
}

/* 200 processes of one sample, 200 such threads of process 5, and one thread of 1,000. Thread 0 is pinned. */
static Session *fold_many_threads(const char *dir, unsigned separate, uint64_t pin_floor)
{
	g_autoptr(SessionWriter) writer = open_writer(dir, "s", &(SessionInfo){ .separate = separate });

	for (int32_t i = 0; i <= 400; i++) {
		SessionThread thread = {
			i < 200 ? 1000 + i : i / 200 + 4, 1000 + i, "t", "p", "/bin/p", "/", .exited = true
		};
		uint32_t id = session_writer_add_thread(writer, &thread);
		add_samples(writer, 0, id, 16, i == 400 ? 1000 : 1);
		if (i == 0)
			session_writer_pin_thread(writer, id, 3);
	}
	assert_true(session_writer_fold(writer, NULL));
	session_writer_set_pin_floor(writer, pin_floor);
	assert_true(session_writer_fold(writer, NULL));
	return open_session(dir, "s");
}

static void test_small_exited_threads_fold_unless_pinned(void **state)
{
	g_autoptr(Session) session = fold_many_threads(*state, 0, 3);

	assert_int_equal(samples_in(session), 1400);
	assert_int_equal(session_thread_count(session), 4 + 1);
	assert_int_equal(session_thread(session, session_find_thread(session, 0))->tid, 1000);
	assert_int_equal(session_thread(session, session_find_thread(session, 400))->tid, 1400);
	assert_true(session_thread(session, 2)->folded && session_thread(session, 2)->pid == -1);
	assert_true(session_thread(session, 3)->folded && session_thread(session, 3)->pid == 5);
}

static void test_a_thread_folds_once_its_pin_is_below_the_floor(void **state)
{
	g_autoptr(Session) session = fold_many_threads(*state, 0, 4);
	g_auto(Tally) tally = tally_of(session, session_scan_rows);

	assert_int_equal(session_thread_count(session), 3 + 1);
	assert_int_equal(((SampleSums *)g_hash_table_lookup(tally.sums, "ticks|/lib/image 0.so|0|/bin/p|10"))->samples,
			 1400);
}

static void test_separate_thread_folds_none(void **state)
{
	g_autoptr(Session) session = fold_many_threads(*state, SEPARATE_THREAD, 4);

	assert_int_equal(session_thread_count(session), 401 + 1);
}

static void test_an_open_session_stays_as_it_was(void **state)
{
	g_autoptr(SessionWriter) writer = open_writer(*state, "s", &info);

	add_samples(writer, 0, 0, 1, 10);
	assert_true(session_writer_fold(writer, NULL));
	add_samples(writer, 0, 0, 1, 5);
	assert_true(session_writer_flush(writer, NULL));

	g_autoptr(Session) before = open_session(*state, "s");
	add_samples(writer, 0, 0, 1, 2);
	assert_true(session_writer_fold(writer, NULL));
	assert_int_equal(samples_in(before), 15);
	session_end_reading(before);
	assert_true(session_writer_fold(writer, NULL));

	g_autoptr(Session) after = open_session(*state, "s");
	assert_int_equal(samples_in(after), 17);
	assert_false(files_exist(session_folder_fd(after), "journal.2"));
}

/* Each round adds one sample to each of three images, and is told to the parent once it is flushed. */
static void write_for_ever(const char *dir, int told)
{
	SessionWriter *writer = session_writer_open(dir, "s", &info, NULL);

	for (unsigned round = 0; writer; round++) {
		uint32_t thread = session_writer_add_thread(writer, &(SessionThread){ .program = "p", .exited = true });
		for (unsigned image = 0; image < 3; image++)
			add_samples(writer, image, thread, round % 7, 1);
		if (!session_writer_flush(writer, NULL) || write(told, "", 1) != 1 ||
		    (round % 2 && !session_writer_fold(writer, NULL)))
			break;
	}
	_exit(1);
}

static void test_a_kill_at_any_moment_loses_no_flush_and_doubles_none(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	uint64_t before = 0;

	for (int attempt = 0; attempt < 100; attempt++) {
		char rounds[4096];
		int ends[2], status = 0;
		assert_int_equal(pipe(ends), 0);
		pid_t child = fork();
		if (child == 0)
			write_for_ever(*state, ends[1]);
		close(ends[1]);
		assert_int_equal(read(ends[0], rounds, 1), 1);
		g_usleep((gulong)g_rand_int_range(random, 0, 12000));
		if (attempt % 2) {
			g_autoptr(Session) live = open_session(*state, "s");
			assert_true(samples_in(live) >= before + 3);
			g_autofree char *warnings = warnings_of(live);
			assert_null(strstr(warnings, *state)); /* only a note on an earlier, torn append is in order */
		}
		kill(child, SIGKILL);
		waitpid(child, &status, 0);
		assert_true(WIFSIGNALED(status));

		uint64_t flushed = before + 3 * (1 + (uint64_t)read(ends[0], rounds, sizeof(rounds)));
		close(ends[0]);
		g_autoptr(Session) session = open_session(*state, "s");
		before = samples_in(session);
		assert_in_range(before, flushed, flushed + 3);
	}
}

static void test_a_grown_journal_is_folded_in_the_background(void **state)
{
	g_autoptr(SessionWriter) writer = open_writer(*state, "s", &info);
	SampleRow row = { { session_writer_event(writer, &ticks), add_image(writer, 0), 0, 0, 0, 0 }, { 1, 9, 81 } };
	uint64_t given = 0;

	while (!files_exist(session_writer_folder_fd(writer), "tables")) {
		for (uint64_t i = 0; i < 70000; i++, given++) {
			row.key.offset = i * 1000;
			session_writer_add_samples(writer, &row);
		}
		assert_true(session_writer_flush(writer, NULL) && given < 100000000);
		g_autoptr(Session) session = open_session(*state, "s");
		assert_int_equal(samples_in(session), given);
		session_end_reading(session);
		g_usleep(20000);
	}
}

static void assert_survives(const char *dir, const char *file, const Tally *whole)
{
	g_autoptr(Session) session = open_session(dir, "s");
	g_auto(Tally) found = tally_of(session, session_scan_rows);
	g_autofree char *warnings = warnings_of(session);

	assert_non_null(strstr(warnings, file));
	assert_true(samples_in(session) <= whole->samples);
	if (!strstr(file, ".samples") && strcmp(file, "journal") != 0)
		assert_int_equal(found.samples, whole->samples);
}

static void rewrite(const char *path, const char *bytes, size_t size)
{
	int fd = open(path, O_WRONLY);

	assert_true(write(fd, bytes, size) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0);
	close(fd);
}

static void test_damage_at_any_place_is_named_and_spares_the_rest(void **state)
{
	static const char *const files[] = { "session.json", "tables",  "index",
					     "stacks",       "journal", "image_1.so-0/cpu0.samples" };
	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	SessionWriter *writer = open_writer(*state, "s", &info);
	g_auto(Tally) model = tally_new();

	add_image(writer, 1);
	add_random_threads(writer, random, 3, &model);
	assert_true(session_writer_fold(writer, NULL));
	add_random_threads(writer, random, 1, &model);
	assert_true(session_writer_flush(writer, NULL));
	session_writer_free(writer);

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_autofree char *path = g_build_filename(*state, "samples/s", files[i], NULL);
		g_autofree char *bytes = NULL;
		size_t size = 0;
		assert_true(g_file_get_contents(path, &bytes, &size, NULL));
		for (size_t at = 0; at < size; at += i == 0 ? 7 : 1) {
			bytes[at] ^= 0x41;
			rewrite(path, bytes, size);
			assert_survives(*state, files[i], &model);
			bytes[at] ^= 0x41;
			rewrite(path, bytes, at);
			/* A journal that ends where a block does is one that was never longer. */
			if (strcmp(files[i], "journal") != 0 || !at || bytes[at] != '\xf7')
				assert_survives(*state, files[i], &model);
		}
		rewrite(path, bytes, size);
	}
	assert_holds(*state, &model);
}

static void test_a_fold_does_not_hide_damage(void **state)
{
	g_autoptr(SessionWriter) writer = open_writer(*state, "s", &info);
	g_autofree char *path = g_build_filename(*state, "samples/s/image_0.so-0/cpu0.samples", NULL);

	add_samples(writer, 0, 0, 1, 10);
	assert_true(session_writer_fold(writer, NULL));
	assert_int_equal(truncate(path, 20), 0);
	add_samples(writer, 0, 0, 1, 3);
	assert_true(session_writer_fold(writer, NULL));

	g_autoptr(Session) session = open_session(*state, "s");
	assert_int_equal(samples_in(session), 3);
	g_autofree char *warnings = warnings_of(session);
	assert_non_null(strstr(warnings, "cpu0.samples"));
}

static void test_blocks_of_unknown_kinds_are_skipped(void **state)
{
	g_autoptr(SessionWriter) writer = open_writer(*state, "s", &info);
	g_autoptr(GByteArray) block = g_byte_array_new();
	int journal = openat(session_writer_folder_fd(writer), "journal", O_WRONLY | O_APPEND);

	block_append(block, 200, "future", 6);
	assert_int_equal(write(journal, block->data, block->len), block->len);
	close(journal);
	add_samples(writer, 0, 0, 1, 3);
	assert_true(session_writer_flush(writer, NULL));

	g_autoptr(Session) session = open_session(*state, "s");
	assert_int_equal(samples_in(session), 3);
	assert_no_warning(session);
}

static void test_a_session_has_one_writer_and_is_not_removed_under_it(void **state)
{
	g_autoptr(SessionWriter) writer = open_writer(*state, "s", &info);

	assert_null(session_writer_open(*state, "s", &info, NULL));
	assert_true(folder_is_being_written(*state, "s"));
	assert_false(folder_remove(*state, "s", NULL));
	g_clear_pointer(&writer, session_writer_free);
	assert_true(folder_remove(*state, "s", NULL));
	assert_false(folder_has_session(*state, "s"));
}

static void test_simulated_counts_are_not_added_to_real_ones(void **state)
{
	SessionWriter *writer = open_writer(*state, "s", &info);

	add_samples(writer, 0, 0, 1, 3);
	assert_true(session_writer_flush(writer, NULL));
	session_writer_free(writer);
	assert_null(session_writer_open(*state, "s", &(SessionInfo){ .scope = SCOPE_SIMULATED }, NULL));
}

static bool keep(ImageStore *store, unsigned image, size_t size)
{
	g_autofree char *identity = g_strdup_printf("abc%u", image);
	g_autoptr(GBytes) bytes = g_bytes_new_take(g_malloc0(size), size);

	return image_store_keep_bytes(store, identity, KEPT_ELF, bytes, NULL);
}

static bool is_kept(ImageStore *store, const char *identity)
{
	g_autofree char *path = image_store_find(store, identity, KEPT_ELF);

	return path != NULL;
}

static char *save_aged(const char *dir, const char *name, bool rotated, unsigned days, unsigned image)
{
	uint64_t end = clock_ns(CLOCK_REALTIME) - NS_PER_SECOND * 86400 * days;
	char *chosen = name ? g_strdup(name) : expiry_rotated_name(dir, end - 1);
	g_autoptr(SessionWriter) writer = open_writer(dir, chosen, &(SessionInfo){ .rotated = rotated });
	g_autoptr(ImageStore) store = image_store_new(dir, 0);

	add_samples(writer, image, 0, 1, 1);
	session_writer_add_span(writer, end - 1, end);
	assert_true(keep(store, image, 1 << 20) && session_writer_fold(writer, NULL));
	return chosen;
}

static void test_expiry_takes_only_rotated_sessions_and_their_own_images(void **state)
{
	g_autofree char *renamed = save_aged(*state, "kept-by-hand", true, 9, 0);
	g_autofree char *lookalike = save_aged(*state, NULL, false, 9, 1);
	g_autofree char *old = save_aged(*state, NULL, true, 8, 1);
	g_autofree char *middle = save_aged(*state, NULL, true, 2, 2);
	g_autofree char *newest = save_aged(*state, NULL, true, 1, 3);
	g_autoptr(ImageStore) store = image_store_new(*state, 0);
	g_autoptr(Census) census = census_new(*state);

	assert_true(expiry_apply(census, NS_PER_SECOND * 86400 * 7, 3 << 20, NULL));
	assert_true(!folder_has_session(*state, old) && folder_has_session(*state, middle));
	assert_true(expiry_apply(census, 0, 1, NULL));
	assert_true(!folder_has_session(*state, middle) && folder_has_session(*state, newest));
	assert_true(folder_has_session(*state, renamed) && folder_has_session(*state, lookalike));
	assert_true(is_kept(store, "abc0") && is_kept(store, "abc1") && !is_kept(store, "abc2") &&
		    is_kept(store, "abc3"));
}

static void test_the_store_refuses_past_its_cap_and_outside_its_folder(void **state)
{
	g_autoptr(ImageStore) store = image_store_new(*state, 100000);
	g_autoptr(GBytes) bytes = g_bytes_new_static("x", 1);

	assert_true(keep(store, 0, 60000));
	assert_false(keep(store, 1, 60000));
	assert_true(is_kept(store, "abc0") && !is_kept(store, "abc1"));
	assert_false(image_store_keep_bytes(store, "../x", KEPT_ELF, bytes, NULL));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_dir, remove_dir)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_any_order_of_flushes_folds_and_restarts_keeps_every_row),
		TEST(test_tables_come_back_as_given),
		TEST(test_small_exited_threads_fold_unless_pinned),
		TEST(test_a_thread_folds_once_its_pin_is_below_the_floor),
		TEST(test_separate_thread_folds_none),
		TEST(test_an_open_session_stays_as_it_was),
		TEST(test_a_kill_at_any_moment_loses_no_flush_and_doubles_none),
		TEST(test_a_grown_journal_is_folded_in_the_background),
		TEST(test_damage_at_any_place_is_named_and_spares_the_rest),
		TEST(test_a_fold_does_not_hide_damage),
		TEST(test_blocks_of_unknown_kinds_are_skipped),
		TEST(test_a_session_has_one_writer_and_is_not_removed_under_it),
		TEST(test_simulated_counts_are_not_added_to_real_ones),
		TEST(test_expiry_takes_only_rotated_sessions_and_their_own_images),
		TEST(test_the_store_refuses_past_its_cap_and_outside_its_folder),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
