"""The first reference workflow on this machine's own counters, where it has any."""

import pytest

from harness.machine import PINNED_CPU, has_pmu, needs_program, needs_root, pinned
from harness.workloads import build

PASSES = 40000
READS = PASSES * (1 << 20) // 64


@needs_root
@needs_program("perf")
def test_l1_misses_per_instruction(thresh):
    if not has_pmu():
        pytest.skip("this machine has no PMU; the lab runs the workflow on an emulated one")
    counted = thresh.run(["perf", "stat", "-x,", "-e", "L1-dcache-load-misses", "true"], status=None).stderr
    if not any(line.split(",")[0].isdigit() and int(line.split(",")[0]) for line in counted.splitlines()):
        pytest.skip("this machine's PMU does not count L1 misses")
    program = build("l1thrash.c")

    thresh("ctl", "--event", "L1D_REPL:200003", "--event", "INST_RETIRED:2000003")
    thresh("ctl", "--start")
    thresh.run(pinned(program, PASSES))
    thresh("ctl", "--stop")
    thresh("ctl", "--save", "l1thrash")

    report = thresh.report("session:l1thrash", f"cpu:{PINNED_CPU}", "--symbols", "--ratio", "L1D_REPL/INST_RETIRED")
    thrash, stay = (report.row(image=program, symbol=name) for name in ("thrash_l1", "stay_in_l1"))
    print(thresh("report", "session:l1thrash", f"cpu:{PINNED_CPU}", f"image:{program}", "--symbols").stdout)
    assert [event["source"] for event in report["events"]] == ["hardware", "hardware"]
    assert thrash["counts"][1] == pytest.approx(stay["counts"][1], rel=0.25)
    # Whether a prefetched line counts as a miss depends on the CPU, so only the order of size is known.
    assert READS / 100 < thrash["counts"][0] < 3 * READS
    assert thrash["counts"][0] > 3 * stay["counts"][0]
