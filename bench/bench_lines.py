"""Reporting by source line."""

from collections.abc import Iterator

from common import Figure, medians
from harness.thresh import Thresh
from loads import CPUS, busy_machine
from recorders import ThreshRecorder


def bench_lines(thresh: Thresh) -> Iterator[Figure]:
    """`report --by line` over a million samples of gcc. Of Debian's gcc, only libc has lines, through libc6-dbg."""
    recorder = ThreshRecorder(thresh)
    with busy_machine(thresh, with_xz=False):
        recorder.record(25_000, "-a", "--", "sleep", 1.05e6 / 25_000 / CPUS)
    report = thresh.report("--by", "line")
    yield Figure("samples", report.samples())
    yield Figure("samples with a line", 100 - report.shares("line").get(None, 0), "%")
    yield Figure("wall time", *medians(lambda: recorder.report("--by", "line").wall), "s", at_most=2)
