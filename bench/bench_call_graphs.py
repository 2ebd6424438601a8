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
    """gcc compiles 40 files, sampled at 1 kHz. Both reports show callers and inlined frames.

    A perf report that has not ended after 120 s counts as 120 s.
    """
    def measure(recorder: Recorder, *report_options: str) -> dict[str, float]:
        recorder.record(1000, "--", "sh", compile_script(thresh, FILES))
        seconds = recorder.report(*report_options).wall
        return {"samples": recorder.samples(), "KiB": recorder.bytes() / 1024, "s": seconds}

    ours, perfs = median_tables(partial(measure, ThreshRecorder(thresh, "-g"), "--callgraph", "--inline"),
                                partial(measure, PerfRecorder(thresh, "--call-graph", "dwarf"), "--inline"))
    yield Figure("samples", ours["samples"], "", perfs["samples"])
    yield Figure("sample and stack files", ours["KiB"], "KiB", perfs["KiB"], at_most=1 / 200)
    yield Figure("call graph report, wall time", ours["s"], "s", perfs["s"], at_most=1 / 10)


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
