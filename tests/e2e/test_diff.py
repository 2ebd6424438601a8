"""thresh diff, on sessions whose every sample is known and on a program made slower."""

import csv
import io

import pytest
from harness.known_samples import import_samples
from harness.workloads import build

RATIO = "L1D_REPL/INST_RETIRED"


def verdicts(diff):
    return {row["symbol"]: row["verdict"] for row in diff["rows"]}


@pytest.fixture(scope="module")
def runs(module_thresh):
    """`changed` halves its instructions and keeps its misses. steady_two differs much more between runs than
    sampling would make it. The sides have different builds, in different folders."""
    old = build("fixed_work.c", "-O1", to=module_thresh.scratch / "old/app")
    new = build("fixed_work.c", to=module_thresh.scratch / "new/app")
    for name, path, changed, jumpy in [("a1", old, 4000, 1000), ("a2", old, 4050, 2000), ("a3", old, 3950, 1500),
                                       ("b1", new, 2000, 2200), ("b2", new, 2030, 1200), ("b3", new, 1970, 1700)]:
        counts = {"changed": (changed, 1000), "steady_one": (3000, 500), "steady_two": (jumpy, 100),
                  "main": (int(path == new), 0)}
        import_samples(module_thresh, name, [(path, function, 0, own) for function, own in counts.items()])
    import_samples(module_thresh, "cycles", [(old, "main", 0, (10,))], ("CPU_CLK_UNHALTED",))
    return module_thresh


def test_counts_are_compared_and_not_shares(runs):
    diff = runs.json("diff", "a1,a2,a3", "b1,b2,b3")
    assert verdicts(diff) == {"changed": "down", "steady_one": "noise", "steady_two": "noise", "main": "noise"}
    row = diff["rows"][0]
    assert (row["before"], row["after"], row["change"], row["change_percent"]) == (4e7, 2e7, -2e7, -50)
    assert row["low"] < -2e7 < row["high"] < 0 and diff["uses_spread"]


def test_one_run_a_side_knows_only_sampling_error_and_says_so(runs):
    assert verdicts(runs.json("diff", "a1", "b1"))["steady_two"] == "up"
    result = runs("diff", "a1", "b1")
    assert "sampling error only" in result.stdout and "--repeat" in result.stderr


@pytest.mark.parametrize("before, after", [("a1,a2,a3", "b1,b2"), ("a1", "b1, b2, b3"), ("a?", "session:b1,b2,b3")])
def test_sides_of_any_length_and_spelling(runs, before, after):
    found = verdicts(runs.json("diff", before, after))
    assert (found["changed"], found["steady_one"]) == ("down", "noise")


def test_ratios_events_and_keys(runs):
    diff = runs.json("diff", "a?", "b?", "--ratio", RATIO)
    assert diff["measure"] == RATIO and verdicts(diff)["changed"] == "up" and verdicts(diff)["steady_one"] == "noise"
    assert (diff["rows"][0]["before"], diff["rows"][0]["after"]) == pytest.approx((0.25, 0.5), rel=1e-3)
    assert set(verdicts(runs.json("diff", "a?", "b?", "event:L1D_REPL")).values()) == {"noise"}
    images = runs.json("diff", "a?", "b?", "--by", "image")["rows"]
    assert [row["image"] for row in images] == [str(runs.scratch / "new/app")]


def test_text_and_csv(runs):
    line = next(line for line in runs("diff", "a?", "b?").stdout.splitlines() if line.endswith("changed"))
    before, after, change, _, *rest = line.split()
    assert (before, after, change, rest) == ("40000000", "20000000", "-20000000", ["-50.0%", "down", "app", "changed"])
    rows = list(csv.DictReader(io.StringIO(runs("diff", "a?", "b?", "--format", "csv").stdout)))
    assert [(row["measure"], row["verdict"]) for row in rows if row["symbol"] == "changed"][:2] == [
        ("INST_RETIRED", "down"), ("L1D_REPL", "noise")]


@pytest.mark.parametrize("words, status", [("b? a? --fail-above 90", 1), ("b? a? --fail-above 110%", 0),
                                           ("a? b? --fail-above 0", 0), ("b? a? --fail-above 90 -t 80", 0),
                                           (f"a? b? --fail-above 50 --ratio {RATIO}", 1)])
def test_the_gate(runs, words, status):
    result = runs("diff", *words.split(), status=status)
    assert result.stdout and ("changed is up by 100" in result.stderr) == bool(status)


@pytest.mark.parametrize("words, status, message", [
    ("a1 cycles", 1, "no event in common: a1 has INST_RETIRED, L1D_REPL, and cycles has CPU_CLK_UNHALTED"),
    ("a1", 2, "before and after"), ("a1 missing", 1, "no session 'missing'"), ("a1 b1 b2", 1, "neither side"),
    ("a1 b1 --fail-above much", 2, "percentage"), ("a1 b1 --inclusive", 1, "record with -g"),
])
def test_refusals(runs, words, status, message):
    assert message in runs("diff", *words.split(), status=status).stderr


def test_a_function_made_twice_as_slow(thresh, scratch):
    """The sides take turns, so that a busy spell of the machine falls on both."""
    for run in range(5):
        for side, slowdown in (("a", 1), ("b", 2)):
            program = build("fixed_work.c", f"-DSLOWDOWN={slowdown}", to=scratch / "program")
            thresh("record", "-q", "-e", "cpu-clock:200000", "--save", f"{side}{run}", "--", program, 30)
    found = verdicts(thresh.json("diff", "a?", "b?"))
    assert (found["changed"], found["steady_one"], found["steady_two"]) == ("up", "noise", "noise")


def test_periods_are_compared_by_the_second(thresh):
    program = build("split.c")
    for name, seconds in (("short", 0.1), ("long", 0.3)):
        thresh("record", "-q", "-e", "cpu-clock:200000", "--save", name, "--", program, seconds)
    sessions = [thresh.report(f"session:{name}") for name in ("short", "long")]
    middle = (sessions[0]["session"]["end_ns"] + sessions[1]["session"]["start_ns"]) // 2
    diff = thresh.json("diff", f"until:@{middle}ns", f"since:@{middle}ns,until:now")
    assert (diff["before"], diff["after"], diff["per_second"]) == (["short"], ["long"], True)
    assert diff["total"]["after"] == pytest.approx(sessions[1].count() / sessions[1]["session"]["duration_ns"] * 1e9)
