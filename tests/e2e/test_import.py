"""thresh import on what perf records here, and on generated recordings with one oddity each."""

import random
import re
import signal
import struct
import subprocess
import time

import pytest

from harness.machine import needs_program, needs_root, pinned
from harness.perf_data import END_OF_ROUND, Recording, lost, mapping, reading, record, sample
from harness.report import assert_split
from harness.workloads import build, renamed

PERF_RECORD = ["perf", "record", "--no-bpf-event", "--no-buildid-cache", "--quiet", "-o", "perf.data"]
CLOCK = ["-e", "cpu-clock", "-c", "200000"]
PID, START = 7, 0x10000
SAMPLE_SIZE = len(sample(0, PID, START, 1))


def simple(count=100, **options):
    records = [mapping(PID, START, 4096, "/gone/program"), *(sample(0, PID, START, i + 1) for i in range(count))]
    return Recording(["cycles"], records=records, **options)


def load(thresh, content, **options):
    (thresh.scratch / "input").write_bytes(content)
    return thresh("import", "input", "--save", "s", **options)


def samples_by_perf(thresh):
    return int(re.search(r"SAMPLE events: +(\d+)", thresh.run(["perf", "report", "--stats"]).stdout)[1])


@needs_root
@needs_program("perf")
class TestWhatPerfRecords:
    @pytest.mark.parametrize("options", [[], ["-z"], ["--threads", "-z"]], ids=["plain", "compressed", "folder"])
    def test_a_file(self, thresh, options):
        program = build("split.c")
        thresh.run([*PERF_RECORD, *CLOCK, *options, "-m", "4", "--", program, 0.4])
        thresh("import", "perf.data")
        report = thresh.report("session:perf.data", "--symbols")
        # So small a ring loses samples whenever perf is kept waiting, so the truth is what perf has.
        by_perf = thresh.run(["perf", "report", "--stdio", "--sort=symbol", "--fields=sample,symbol"]).stdout
        for name in ("share_60", "share_30", "share_10"):
            assert report.samples(symbol=name) == int(re.search(rf"(\d+) +\[\.\] {name}", by_perf)[1])
        assert report.samples() == samples_by_perf(thresh)
        assert report.count() == 200000 * report.samples()

    def test_a_pipe_that_is_interrupted(self, thresh):
        program = build("split.c")
        script = '"$0" 0.4; touch ran; exec sleep 60'
        perf = thresh.spawn([*PERF_RECORD, *CLOCK, "-o", "-", "--", "sh", "-c", script, program])
        importer = thresh.start("import", "-", "--save", "piped", stdin=perf.stdout)
        while not (thresh.scratch / "ran").exists() and perf.poll() is None:
            time.sleep(0.02)
        importer.send_signal(signal.SIGINT)
        perf.send_signal(signal.SIGINT)
        assert importer.wait() == 0
        assert_split(thresh.report("session:piped", "--symbols"), image=program)

    def test_a_rebuilt_program_does_not_lend_its_names(self, thresh):
        program = build("split.c", to=thresh.scratch / "program")
        thresh.run([*PERF_RECORD, *CLOCK, "--", program, 0.1])
        build("split.c", *renamed("decoy"), to=program)
        thresh("import", "perf.data")
        assert thresh.report("session:perf.data", "--symbols").shares(image=program) == {None: 100}

    @pytest.mark.parametrize("mode, flags", [("fp", ["-O0"]), ("dwarf,2048", [])])
    def test_call_chains_are_kept(self, thresh, mode, flags):
        thresh.run([*PERF_RECORD, *CLOCK, "--call-graph", mode, "--", build("split.c", *flags), 0.1])
        thresh("import", "perf.data")
        folded = thresh("export", "session:perf.data", "--format", "folded", "-o", "-").stdout.splitlines()
        leaves = [line for line in folded if re.search(r"share_\d+ \d+$", line)]
        assert len(leaves) >= 3 and all("main;share_" in line for line in leaves)

    def test_a_group_that_its_leader_samples(self, thresh):
        thresh.run([*PERF_RECORD, "-e", "{cpu-clock,page-faults}:S", "-c", "200000", "--", *pinned(build("faults.c"))])
        thresh("import", "perf.data")
        assert thresh.report("session:perf.data").count(1) == pytest.approx(60000, rel=0.02)

    def test_what_perf_stat_records_is_refused(self, thresh):
        thresh.run(["perf", "stat", "record", "-o", "perf.data", "-e", "page-faults", "true"])
        assert "no sampled event" in thresh("import", "perf.data", status=1).stderr


@pytest.mark.parametrize("layout", [Recording.file, Recording.pipe])
@pytest.mark.parametrize("attr_size", [64, 128, 512])
def test_attributes_of_any_size(thresh, layout, attr_size):
    assert "warning" not in load(thresh, layout(simple(attr_size=attr_size))).stderr
    assert thresh.report("session:s").row(image="/gone/program")["counts"] == [100 * 10000]


def test_the_file_layout_through_a_pipe(thresh):
    thresh("import", "-", "--save", "s", input=simple().file(), text=False)
    report = thresh.report("session:s")
    assert (report["events"][0]["name"], report.samples()) == ("cycles", 100)


def test_records_are_put_in_time_order_across_a_round(thresh):
    recording = simple(0)
    recording.records += [sample(0, PID, START, 30), sample(0, PID, START, 10), END_OF_ROUND,
                          mapping(PID, START, 4096, "/gone/later", time=20), END_OF_ROUND]
    load(thresh, recording.file())
    assert thresh.report("session:s").shares("image") == {"/gone/program": 50, "/gone/later": 50}


def test_the_files_of_a_folder_are_merged_by_time(thresh):
    """A minute of samples on one CPU, and a mapping that another makes halfway through."""
    folder = thresh.scratch / "threads"
    folder.mkdir()
    (folder / "data").write_bytes(simple(0).file())
    (folder / "data.0").write_bytes(b"".join(sample(0, PID, START, ms * 10**6) for ms in range(1, 60001)))
    (folder / "data.1").write_bytes(mapping(PID, START, 4096, "/gone/later", time=30 * 10**9 + 1))
    assert "warning" not in thresh("import", "threads/").stderr
    assert thresh.report("session:threads").shares("image") == {"/gone/program": 50, "/gone/later": 50}


def test_unknown_records_and_payloads_are_skipped(thresh):
    recording = simple()
    trace = record(71, struct.pack("<6Q", 300_000, 0, 0, 0, 0, 0)) + bytes(300_000)
    recording.records[50:50] = [record(63, bytes(24)), record(200, bytes(8)), trace]
    assert "hardware trace" in load(thresh, recording.file()).stderr
    assert thresh.report("session:s").samples() == 100


@pytest.mark.parametrize("kind", [81, 83], ids=["unpadded", "padded"])
def test_compressed_records_may_split_the_records_inside(thresh, kind):
    recording = simple(20000)
    stream = subprocess.check_output(["zstd", "-q"], input=b"".join(recording.records))
    pieces = [stream[i:i + 1001] for i in range(0, len(stream), 1001)]
    recording.records = [record(kind, piece if kind == 81 else struct.pack("<Q", len(piece)) + piece + bytes(7))
                         for piece in pieces]
    assert "warning" not in load(thresh, recording.file()).stderr
    assert thresh.report("session:s").samples(image="/gone/program") == 20000


def test_two_counters_of_one_name_are_not_summed(thresh):
    recording = simple()
    recording.names.append("cycles")
    recording.records += [sample(1, PID, START, 200), lost(1, 5, 201)]
    load(thresh, recording.file())
    events = [(event["name"], event["samples"], event["lost"]) for event in thresh.report("session:s")["events"]]
    assert events == [("cycles", 100, 0), ("cycles#2", 1, 5)]


@pytest.mark.parametrize("layout", [Recording.file, Recording.pipe])
def test_a_cut_recording_gives_its_whole_records_and_a_warning(thresh, layout):
    recording = simple()
    content = layout(recording)
    assert "cut short" in load(thresh, content[:content.index(recording.records[41]) + SAMPLE_SIZE - 1]).stderr
    report = thresh.report("session:s")
    assert report.samples() == 40
    assert any("cut short" in warning for warning in report["warnings"])


def test_a_file_that_perf_never_finished(thresh):
    recording = simple()
    content = bytearray(recording.file())
    content[48:56] = bytes(8)
    assert "did not finish" in load(thresh, content[:content.index(recording.records[-1]) + SAMPLE_SIZE]).stderr
    assert thresh.report("session:s").samples() == 100


def test_a_record_of_no_size_ends_the_reading(thresh):
    recording = simple()
    recording.records.insert(11, bytes(8))
    assert "damaged" in load(thresh, recording.file()).stderr
    assert thresh.report("session:s").samples() == 10


@pytest.mark.parametrize("content, cause", [
    (b"", "is empty"),
    (b"#!/bin/sh\necho this is no recording\n", "not a perf.data file"),
    (b"2ELIFREP" + bytes(200), "big-endian"),
    (simple().file()[:150], "header is cut short"),
], ids=["empty", "text", "big-endian", "header"])
def test_what_cannot_be_read_leaves_no_session(thresh, content, cause):
    assert cause in load(thresh, content, status=1).stderr
    assert not list(thresh.dir.glob("samples/*"))


def test_a_name_that_is_taken_loses_nothing(thresh):
    load(thresh, simple(3).file())
    assert load(thresh, simple(9).file(), status=None).returncode != 0
    assert thresh.report("session:s").samples() == 3


@pytest.mark.parametrize("arguments", [[], ["-"], ["input", "--save", "a/b"], ["input", "input", "--save", "two"]])
def test_bad_usage(thresh, arguments):
    (thresh.scratch / "input").write_bytes(simple().file())
    thresh("import", *arguments, status=2)


def test_seeded_damage_never_crashes_or_invents_samples(thresh):
    dice = random.Random(1)
    for attempt in range(30):
        content = bytearray(dice.choice([Recording.file, Recording.pipe])(simple(10)))
        for _ in range(3):
            content[dice.randrange(8, len(content))] = dice.choice([0, 1, 0x7F, 0xFF])
        result = thresh("import", "-", "--save", f"s{attempt}", input=bytes(content), text=False, status=None)
        assert result.returncode in (0, 1)
        assert result.returncode or int(re.search(rb"read (\d+) samples", result.stderr)[1]) <= 10


def marks_of_multiplexing(thresh, names, records, *spec, **options):
    """The warnings that tell of it, and whether each event and the ratio of the first two are unreliable."""
    load(thresh, Recording(names, records=[mapping(PID, START, 4096, "/gone/program"), *records], **options).pipe())
    report = thresh.report("session:s", *spec, "--ratio", f"{names[0]}/{names[1]}")
    (ratio,) = report["rows"][0]["ratios"]
    return ([warning for warning in report["warnings"] if "fewer hardware events" in warning],
            [event["unreliable"] for event in report["events"]], ratio.get("unreliable", False))


@pytest.mark.parametrize("count, crowded", [(4, False), (5, True)])
def test_more_hardware_events_than_counters_are_marked(thresh, count, crowded):
    records = [sample(i % count, PID, START, i + 1) for i in range(100)]
    warnings, events, ratio = marks_of_multiplexing(thresh, list("abcde"[:count]), records, "cpu:0")
    assert (len(warnings), events, ratio) == (crowded, [crowded] * count, crowded)


def test_an_event_whose_samples_show_that_it_took_turns_is_marked(thresh):
    records = [reading(event, 0, PID, START, 2 * i + event, 10000 * i, 1000 * i, running * i)
               for i in range(1, 20) for event, running in enumerate((1000, 400))]
    (warning,), events, ratio = marks_of_multiplexing(thresh, ["a", "b"], records, reads=True)
    assert "about 40% of the time" in warning and events == [False, True] and ratio


def test_times_that_show_only_a_move_between_cpus_clear_a_crowd_of_events(thresh):
    records = [reading(event, i // 10, PID, START, 5 * i + event + 1, 10000 * (i % 10 + 1), 1000 * (i + 1),
                       1000 * (i % 10 + 1)) for i in range(20) for event in range(5)]
    assert marks_of_multiplexing(thresh, list("abcde"), records, reads=True) == ([], [False] * 5, False)


def test_a_row_that_met_only_the_lower_of_two_thresholds_may_be_higher_than_its_samples_show(thresh):
    for name, threshold in (("low", 1000), ("high", 10000)):
        records = [mapping(PID, START, 4096, f"/gone/{name}"), *(sample(i % 2, PID, START, i + 1) for i in range(20))]
        recording = Recording(["a", "b"], threshold, records=records)
        thresh("import", "-", "--save", name, input=recording.pipe(), text=False)

    def interval(sessions, image):
        (ratio,) = thresh.report(f"session:{sessions}", "--ratio", "a/1000").row(image=image)["ratios"]
        return ratio["low"], ratio["high"]

    # 10 samples give 10 * exp(+-1.96 / sqrt(10)). The upper exponent becomes hypot(0.620, ln(1 + 3.689 * 0.9)).
    assert interval("low", "low") == pytest.approx((5.38, 18.59), abs=0.01)
    assert interval("low,high", "low") == pytest.approx((5.38, 49.0), abs=0.01, rel=0.002)
    assert interval("low,high", "high") == pytest.approx((53.8, 185.9), abs=0.1)
