"""thresh and perf behind one interface, so that a benchmark asks the same of both."""

import re
from pathlib import Path

from common import PERF_RECORD, Cost, cost, tree_bytes
from harness.thresh import Thresh


class ThreshRecorder:
    BY_IMAGE: list[str] = []
    BY_SYMBOL = ["--symbols"]

    def __init__(self, thresh: Thresh, *options: str) -> None:
        self.thresh = thresh
        self.options = options
        self.output = thresh.dir / "samples/current"

    def command(self, hertz: int, *target: object) -> list:
        event = f"cpu-clock:{10**9 // hertz}"
        return [self.thresh.program, "record", "--quiet", "--fixed-threshold", "-e", event, *self.options, *target]

    def record(self, hertz: int, *target: object) -> Cost:
        return cost(self.thresh, self.command(hertz, *target))

    def report(self, *options: str) -> Cost:
        return cost(self.thresh, [self.thresh.program, "report", *options])

    def samples(self) -> int:
        return self.thresh.report("--include-idle").samples()

    def lost(self) -> int:
        return self.thresh.report()["events"][0]["lost"]

    def bytes(self) -> int:
        return tree_bytes(self.output)


class PerfRecorder:
    BY_IMAGE = ["--sort", "dso"]
    BY_SYMBOL = ["--sort", "dso,symbol"]
    REPORT_LIMIT = 60

    def __init__(self, thresh: Thresh, *options: str) -> None:
        self.thresh = thresh
        self.options = options
        self.output: Path = thresh.scratch / "perf.data"

    def record(self, hertz: int, *target: object) -> Cost:
        self.output.unlink(missing_ok=True)
        return cost(self.thresh, [*PERF_RECORD, "-e", "cpu-clock", "-c", 10**9 // hertz, *self.options, *target])

    def report(self, *options: str) -> Cost:
        """One that is stopped at REPORT_LIMIT seconds counts as that long."""
        return cost(self.thresh, ["timeout", self.REPORT_LIMIT, "perf", "report", "--stdio", *options], (0, 124))

    def samples(self) -> int:
        return int(re.findall(r"SAMPLE events: +(\d+)", self.thresh.run(["perf", "report", "--stats"]).stdout)[0])

    def lost(self) -> int:
        """To full rings, as thresh counts them. The total in perf's report adds those that the kernel never wrote."""
        records = self.thresh.run(["perf", "script", "--show-lost-events", "--fields", "pid"]).stdout
        return sum(map(int, re.findall(r"PERF_RECORD_LOST lost (\d+)", records)))

    def bytes(self) -> int:
        return self.output.stat().st_size


Recorder = ThreshRecorder | PerfRecorder
