"""Call graphs without frame pointers, beside `perf record --call-graph dwarf`."""

import time
from collections.abc import Iterator
from functools import partial

from common import Figure, cpu_seconds, median_tables, medians
from harness.thresh import Thresh
from loads import compile_script, forever
from recorders import PerfRecorder, Recorder, ThreshRecorder

FILES = 40
WARM_UP = 5
STEADY = 5


def bench_call_graphs(thresh: Thresh) -> Iterator[Figure]:
    """gcc compiles 40 files, sampled at 1 kHz. Both reports show callers.

    A perf report that has not ended after 60 s counts as 60 s. Its inlined frames come from addr2line, which can take
    that long, so the reports are also timed without them.
    """
    def measure(recorder: Recorder, inlined: list[str], plain: list[str]) -> dict[str, float]:
        recorder.record(1000, "--", "sh", compile_script(thresh, FILES))
        return {"samples": recorder.samples(), "KiB": recorder.bytes() / 1024,
                "inlined": recorder.report(*inlined).wall, "plain": recorder.report(*plain).wall}

    ours, perfs = median_tables(
        partial(measure, ThreshRecorder(thresh, "-g"), ["--callgraph", "--inline"], ["--callgraph"]),
        partial(measure, PerfRecorder(thresh, "--call-graph", "dwarf"), ["--inline"], ["--no-inline"]))
    yield Figure("samples", ours["samples"], "", perfs["samples"])
    yield Figure("sample and stack files", ours["KiB"], "KiB", perfs["KiB"], at_most=1 / 200)
    yield Figure("report with inlined frames, wall time", ours["inlined"], "s", perfs["inlined"], at_most=1 / 10)
    yield Figure("report without them", ours["plain"], "s", perfs["plain"])


def steady_cost(recorder: ThreshRecorder) -> float:
    """The recorder's own microseconds a sample."""
    thresh, length = recorder.thresh, WARM_UP + STEADY + 1
    work = forever("sh", compile_script(thresh, FILES))
    process = thresh.spawn(recorder.command(1000, "--", "timeout", length, *work))
    time.sleep(WARM_UP)
    before = cpu_seconds(process.pid)
    time.sleep(STEADY)
    used = cpu_seconds(process.pid) - before
    process.communicate()
    return 1e6 * used / (recorder.samples() * STEADY / length)


def bench_unwinding(thresh: Thresh) -> Iterator[Figure]:
    """The recorder's CPU a sample of gcc at 1 kHz, over 5 s that follow 5 s of warming up, with stacks and without."""
    with_stacks, without = medians(partial(steady_cost, ThreshRecorder(thresh, "-g")),
                                   partial(steady_cost, ThreshRecorder(thresh)))
    yield Figure("with stacks", with_stacks, "us")
    yield Figure("without", without, "us")
    yield Figure("unwinding and storing a stack", with_stacks - without, "us", at_most=5)
