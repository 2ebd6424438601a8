"""Reading stacks and arcs: inclusive counts, callers, trees, and the source lines below them."""

from pathlib import Path

import pytest
from harness.known_samples import table_lines
from harness.machine import needs_program, pinned
from harness.paths import WORKLOADS
from harness.workloads import build

NO_FRAME_POINTERS = "-fomit-frame-pointer"


def inclusive(report, symbol, event=0):
    return report.row(symbol=symbol)["inclusive_samples"][event]


def line_of(marker):
    lines = (WORKLOADS / "fault_tree.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if marker in line)


@pytest.mark.parametrize("source, size", [("sort_numbers.c", 600), ("word_count.cc", 2500)])
def test_stacks_reach_main_without_frame_pointers(thresh, source, size):
    """The runs are long enough to dwarf the few milliseconds before and after main."""
    thresh("record", "-q", "-g", "-e", "cpu-clock:250000", "--", build(source, NO_FRAME_POINTERS), size)
    report = thresh.report("--symbols")
    assert report.samples() > 500
    assert inclusive(report, "main") >= 0.99 * report.samples()
    assert report["quality"]["complete_stacks"] >= 0.99 * report.samples()


def test_inclusive_shares_of_a_known_tree(thresh):
    thresh("record", "-q", "-g", "-e", "cpu-clock:250000", "--", build("branches.c", NO_FRAME_POINTERS), 0.6)
    report = thresh.report("--symbols")
    total = inclusive(report, "main") - inclusive(report, "touch_pages")
    for symbol, percent in {"long_branch": 50, "short_branch": 20, "spin": 70, "descend": 20, "odd_name": 10}.items():
        assert 100 * inclusive(report, symbol) / total == pytest.approx(percent, abs=3)


@pytest.fixture(scope="module")
def faults(module_thresh):
    """On one CPU, as each CPU's counter keeps a remainder, and with rings that hold the whole run."""
    program = build("fault_tree.c", to=module_thresh.scratch / "fault_tree")
    module_thresh.run(pinned(module_thresh.program, "record", "-q", "-g", "--stack-size=1K", "--ring-size=2M",
                             "-e", "page-faults:10", "-e", "page-faults:50", "--", program))
    return module_thresh


def near(samples):
    return pytest.approx(samples, abs=2)


def test_recursion_is_counted_once(faults):
    report = faults.report("-l")
    expected = {"leaf": (440, 440), "left": (0, 300), "right": (50, 150), "ping": (20, 60), "pong": (0, 50),
                "clear": (0, 80)}
    for symbol, (own, whole) in expected.items():
        assert (report.samples(symbol=symbol), inclusive(report, symbol)) == (near(own), near(whole))
    assert not faults.report("-l", "--no-inclusive").rows(symbol="left")


def test_ratios_and_order_can_be_inclusive(faults):
    rows = faults.report("-l", "--inclusive", "--ratio", "page-faults:10/page-faults:50", "--sort", "symbol")
    assert rows.row(symbol="left")["ratios"][0]["value"] is None
    assert rows.row(symbol="left")["inclusive_ratios"][0]["value"] == pytest.approx(1, abs=0.03)
    order = [row["symbol"] for row in faults.report("-l", "--inclusive")["rows"]]
    assert order.index("main") < order.index("leaf") < order.index("left") < order.index("right")
    images = faults.report("--inclusive")
    assert images.row(image="fault_tree")["inclusive_samples"][0] - images.samples(image="fault_tree") >= 78


def test_callers_and_callees(faults):
    row = faults.report("--callgraph").row(symbol="leaf")
    assert [(caller["symbol"], caller["samples"][0]) for caller in row["callers"]] == [
        ("left", near(300)), ("right", near(100)), ("pong", near(40))]
    blocks = faults("report", "--callgraph", "count:10").stdout.split("-" * 79 + "\n")
    lines = blocks[1].splitlines()
    assert [(line.startswith("  "), line.split("fault_tree")[1].strip()) for line in lines] == [
        (True, "pong"), (True, "right"), (True, "left"), (False, "leaf"), (True, "leaf [self]")]
    assert "Stacks: " in blocks[0]


def test_trees(faults):
    def paths(*options):
        return [(row["depth"], row["symbol"]) for row in faults.report("-t", 3, *options)["rows"]]

    assert paths("--tree", "--focus", "ping") == [(0, "ping"), (1, "pong"), (2, "ping"), (3, "pong"), (4, "leaf")]
    assert paths("--tree=inverted")[:3] == [(0, "leaf"), (1, "left"), (2, "main")]
    text = faults("report", "--tree", "fault_tree", "--focus", "right", "count:10").stdout
    assert [(int(row[0]), int(row[2]), row[-1]) for row in table_lines(text)] == [
        (near(150), near(50), "right"), (near(100), near(100), "leaf")]


def test_focus_keeps_the_samples_under_a_function(faults):
    assert faults.report("--focus", "pong").samples() == near(50)
    assert faults.report("--focus", "helper", "--inline").samples() == near(20)
    assert "add --inline" in faults("report", "--focus", "helper").stderr


def test_blame_charges_a_library_to_its_caller(faults):
    blamed = faults.report("--blame", "./fault_tree")
    assert blamed.samples(symbol="clear") == near(80) and blamed.samples(symbol="leaf") == near(440)
    assert blamed.samples() == faults.report().samples()
    assert faults.report("-l", "--exclude-dependent").shares("image").keys() == {str(faults.scratch / "fault_tree")}


def test_inlined_functions_are_frames(faults):
    report = faults.report("--inline")
    assert report.row(symbol="helper")["inlined"] and report.samples(symbol="helper") == near(20)
    assert (report.samples(symbol="right"), inclusive(report, "right")) == (near(30), near(150))


def test_lines_files_and_addresses(faults):
    lines = faults.report("fault_tree", "--by", "line")
    assert lines.samples(line=line_of("helper's line")) == near(20)
    assert lines.samples(line=line_of("right's line")) == near(30)
    assert Path(faults.report("--by", "file")["rows"][0]["file"]).name == "fault_tree.c"
    row = faults.report("--details", "--debug-info").row(symbol="right")
    assert row["line"] == line_of("void right(void)") + 1
    assert [(detail["line"], detail["samples"][0]) for detail in row["details"]] == [
        (line_of("right's line"), near(30)), (line_of("helper's line"), near(20))]


def test_processes_threads_and_places(faults):
    row = faults.report("--by", "host,process,thread,program,cgroup,node")["rows"][0]
    assert row["process"] == row["thread"] == "fault_tree" and row["pid"] == row["tid"] > 0 and row["host"]
    assert faults.report(f"tid:{row['tid']}", "comm:fault*").samples() >= 590


def test_folded_threads_are_warned_of(thresh):
    script = "for i in $(seq 200); do /bin/true; done"
    thresh("record", "-q", "-e", "page-faults:10", "--", "sh", "-c", script)
    assert all("--separate=thread" in thresh("report", *words).stderr for words in (["tid:1"], ["--by", "thread"]))
    thresh("record", "-q", "--separate=thread", "-e", "page-faults:10", "--", "sh", "-c", script)
    result = thresh.report("--by", "thread")
    assert len(result.rows(thread="true")) == 200 and not any("folded" in warning for warning in result["warnings"])


ARCS = """events: Ir
ob=/program
fn=main
1 10
cfn=ping
calls=1 10
1 700
cfn=walk
calls=2 40
1 290
fn=ping
10 200
cfn=pong
calls=2 20
10 900
fn=pong
20 200
cfn=ping
calls=1 10
20 500
cob=/library
cfn=leaf
calls=1 30
20 300
fn=walk
40 290
cfn=walk
calls=8 40
40 2000
ob=/library
fn=leaf
30 300
"""


def test_simulated_costs_come_from_arcs(thresh, scratch):
    (scratch / "callgrind.out").write_text("# callgrind format\n" + ARCS)
    thresh("import", "callgrind.out", "--save", "arcs")
    for words in ([], ["image:/program"]):
        report = thresh.report("session:arcs", "-l", *words)
        found = {row["symbol"]: (row["inclusive_samples"][0], row["calls"], "in_cycle" in row)
                 for row in report.rows(image="/program")}
        assert found == {"main": (1000, 0, False), "ping": (700, 2, True), "pong": (700, 2, True),
                         "walk": (290, 10, False)}
        assert report.row(symbol="main")["inclusive_percent"] == [100]
    callee = thresh.report("session:arcs", "-c", "/program").row(symbol="pong")["callees"][1]
    assert (callee["symbol"], callee["counts"], callee["calls"]) == ("leaf", [300], 1)
    assert "Simulated, user mode only" in thresh("report", "session:arcs").stdout
    assert "only pairs of caller and callee" in thresh("report", "session:arcs", "--tree", status=1).stderr


@needs_program("valgrind")
def test_a_simulated_program_has_its_calls(thresh):
    thresh("record", "-q", "--simulate", "-e", "INST_RETIRED", "--", build("fault_tree.c"))
    report = thresh.report("--callgraph")
    callers = report.row(symbol="leaf")["callers"]
    assert {caller["symbol"]: caller["calls"] for caller in callers} == {"left": 1, "right": 1, "pong": 1}
    left = report.row(symbol="left")
    assert left["inclusive_counts"][0] == left["counts"][0] + left["callees"][0]["counts"][0]
    assert thresh("report", "--format", "csv").stdout.splitlines()[1].endswith(",simulated")
    assert inclusive(report, "main") > inclusive(report, "left") > 3000
