"""opreport's layouts, to the character, and its refusals."""

from xml.etree import ElementTree

import pytest
from harness.known_samples import import_samples, table_lines
from harness.machine import PINNED_CPU, pinned
from harness.symbols import symbol_ranges
from harness.workloads import build


@pytest.fixture(scope="module")
def opreport(module_thresh):
    app = build("split.c", to=module_thresh.scratch / "app")
    tool = build("fixed_work.c", to=module_thresh.scratch / "tool")
    events = ("L1D_REPL", "INST_RETIRED")
    import_samples(module_thresh, "old", [(app, "share_60", 1, (30, 600)), (app, "share_30", 1, (70, 300)),
                                          (tool, "changed", 0, (0, 100))], events)
    import_samples(module_thresh, "new", [(app, "share_60", 1, (30, 750)), (app, "share_10", 1, (70, 250))], events)
    program = build("fault_tree.c", to=module_thresh.scratch / "fault_tree")
    module_thresh("record", "-q", "-g", "--stack-size=1K", "--ring-size=2M", "--separate=all", "-e", "page-faults:10",
                  "--", *pinned(program))
    module_thresh("record", "-q", "--separate=thread", "--save", "threads", "-e", "page-faults:100",
                  "-e", "page-faults:200", "--", *pinned(build("crew.c")), input="\n")

    def run(*words, status=0):
        return module_thresh.compat("opreport", *words, status=status)

    run.app = app
    return run


def body(result, events=1):
    return result.stdout.splitlines()[1 + events:]


def test_summary(opreport):
    result = opreport("session:old")
    assert result.stdout.splitlines()[1].startswith("Counted INST_RETIRED events (")
    assert result.stderr.startswith("Using ") and "/samples/ for samples directory.\n" in result.stderr
    assert body(result, 2) == ["INST_RETIRED:1...|   L1D_REPL:10000|",
                               "  samples|      %|  samples|      %|",
                               "------------------------------------",
                               "      900 90.0000       100 100.000 app",
                               "      100 10.0000         0       0 tool"]
    assert opreport("session:old", "-nft", 50, "event:L1D_REPL").stdout == f"      100 100.000 {opreport.app}\n"


def test_symbols(opreport):
    assert body(opreport("session:old", "-la", "event:INST_RETIRED")) == [
        "samples  cum. samples  %        cum. %     app name                 symbol name",
        "600      600           60.0000  60.0000    app                      share_60",
        "300      900           30.0000  90.0000    app                      share_30",
        "100      1000          10.0000  100.000    tool                     changed"]
    rebased = opreport("session:old", "-ln", "-e", "share_60", "./app").stdout
    assert rebased == "300      100.000  70       100.000  share_30\n"
    assert [row[-1] for row in table_lines(opreport("session:old", "-lr", "--sort=symbol").stdout)] == [
        "share_60", "share_30", "changed"]


def test_details(opreport):
    address = f"{symbol_ranges(opreport.app)['share_30'].start:08x}"
    lines = body(opreport("session:old", "-dg", "event:L1D_REPL", "-t", 50))
    assert lines[0] == "vma      samples  %        linenr info                 symbol name"
    assert lines[1].startswith(f"{address} 70       70.0000  split.c:") and lines[1][55:] == "share_30"
    assert lines[2].startswith(f"  {address} 70       100.000  split.c:")
    assert "70.0000" in body(opreport("session:old", "-d%", "event:L1D_REPL"))[2]


def test_differential(opreport):
    assert body(opreport("-l", "./app", "event:INST_RETIRED", "{", "session:old", "}", "{", "session:new", "}")) == [
        "samples  %        diff %    symbol name",
        "750      75.0000  +12.5000  share_60",
        "250      25.0000  +++       share_10",
        "300      ---      ---       share_30"]


def test_dependents_are_nested_under_their_program(opreport):
    lines = opreport("./fault_tree", "-m", "tgid").stdout.splitlines()
    nested = [line.split() for line in lines if line.startswith("\t") and line.split()[0].isdigit()]
    assert lines[5].split()[1:] == ["100.000", "fault_tree"] and lines[6] == "\t   page-faults:10|"
    assert [row[-1] for row in nested[:2]] == ["fault_tree", "libc.so.6"]
    assert sum(int(row[0]) for row in nested) == int(lines[5].split()[0])
    assert "\t" not in opreport("-x").stdout + opreport("-m", "all").stdout
    assert "image name               symbol name" in opreport("-l", "./fault_tree", f"cpu:{PINNED_CPU}").stdout


def test_call_graph(opreport):
    blocks = opreport("-c", "-x", "-m", "cpu", "./fault_tree").stdout.split("-" * 79 + "\n")
    lines = [(line[:2] == "  ", pytest.approx(int(line.split()[0]), abs=2), line.split("  ")[-1].strip())
             for line in blocks[2].splitlines()]
    assert lines == [(True, 150, "main"), (False, 50, "right"), (True, 100, "leaf"), (True, 50, "right [self]")]


def test_one_axis_at_a_time(opreport):
    assert "--merge=tid" in opreport("session:threads", status=1).stderr
    result = opreport("session:threads", "count:100", "-ln")
    assert {row[-1]: max(map(int, row[:-2:2])) for row in table_lines(result.stdout) if "thread" in row[-1]} == {
        "early_thread": pytest.approx(200, abs=2), "late_thread": pytest.approx(100, abs=2)}
    assert opreport("session:threads", "count:100").stdout.count("Processes with a thread ID of ") >= 2
    assert opreport("session:threads", "-m", "tid").stdout.count("Counted page-faults") == 2
    assert "Samples on CPU 0\nSamples on CPU 1\n" in opreport("session:old", "--per-cpu").stdout


def test_xml(opreport):
    profile = ElementTree.fromstring(opreport("-Xdg", "session:old").stdout)
    names = {data.get("id"): data.get("name") for data in profile.iter("symboldata")}
    binary = profile.find(f"binary[@name='{opreport.app}']")
    assert [(count.get("class"), int(count.text)) for count in binary.findall("count")] == [("c0", 900), ("c1", 100)]
    assert [(names[symbol.get("idref")], int(symbol.find("count").text)) for symbol in binary.findall("symbol")] == [
        ("share_60", 600), ("share_30", 300)]
    assert profile.find("detailtable/symboldetails/detaildata").get("vmaoffset") == "0"
    assert len(bytes.fromhex(profile.find("bytestable/bytes").text)) == len(symbol_ranges(opreport.app)["share_60"])
    threads = ElementTree.fromstring(opreport("-X", "session:threads").stdout).findall("process/thread")
    assert len(threads) >= 2 and all(thread.find("module/symbol") is not None for thread in threads)
    assert ElementTree.fromstring(opreport("-Xc").stdout).find(".//callees/symbol[@self='true']") is not None


@pytest.mark.parametrize("words, start", [
    ("session:missing", "opreport error: No sample found"), ("nothing", "error: no sample files found"),
    ("event:nothing", "error: no sample files found"), ("cpu:99", "error: no sample files found"),
    *((words, "opreport error: ") for words in [
        "-w", "-g", "-a", "-i f", "-e f", "-s vma", "{ a } { b }", "-l { } { b }", "-l { a", "-cd", "-Xa", "-l%",
        "-x -m lib", "-m what", "-p /nowhere", "--what"]),
])
def test_refusals_exit_1(opreport, words, start):
    result = opreport(*words.split(), status=1)
    assert result.stderr.splitlines()[-1].startswith(start) and not result.stdout


def test_version(opreport):
    assert opreport("-v").stdout.startswith("opreport: oprofile 1.4.0 compiled on ")
