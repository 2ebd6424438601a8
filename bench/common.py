"""What every benchmark uses: measuring a command, comparing two, and stating a result."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from harness.thresh import Thresh

RUNS = int(os.environ.get("THRESH_BENCH_RUNS", 5))
PERF_RECORD = ["perf", "record", "--no-bpf-event", "--quiet"]


@dataclass(frozen=True)
class Figure:
    """One line of the results. The target bounds the ratio to perf where perf has a figure, else the value."""

    measure: str
    value: float
    unit: str = ""
    perf: float | None = None
    at_most: float | None = None
    at_least: float | None = None

    @property
    def judged(self) -> float:
        return self.value / self.perf if self.perf else self.value

    @property
    def met(self) -> bool:
        below = self.at_most is None or self.judged <= self.at_most
        return below and (self.at_least is None or self.judged >= self.at_least)


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float  # user and system seconds, with the children that it waited for
    peak_mib: float


def cost(thresh: Thresh, command: list, statuses: Iterable[int] = (0,)) -> Cost:
    """Runs a command in thresh's folder and environment, and drops its output."""
    with tempfile.TemporaryFile() as errors, tempfile.NamedTemporaryFile("r") as peak:
        # A child of this process would start with Python's own peak memory; one of GNU time's does not.
        timed = ["/usr/bin/time", "--quiet", "--format=%M", "--output", peak.name, *command]
        start = time.perf_counter()
        child = thresh.spawn(timed, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in statuses:
            errors.seek(0)
            raise RuntimeError(f"{command} exited with {child.returncode}: {errors.read().decode(errors='replace')}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024)


def medians(*measures: Callable[[], float]) -> list[float]:
    """Takes the measures in turn, RUNS times, so that a busy moment falls on all alike."""
    rounds = [[measure() for measure in measures] for _ in range(RUNS)]
    return [statistics.median(column) for column in zip(*rounds)]


def median_tables(*measures: Callable[[], dict[str, float]]) -> list[dict[str, float]]:
    """The same for measures that each give several named figures."""
    rounds = [[measure() for measure in measures] for _ in range(RUNS)]
    return [{name: statistics.median(table[name] for table in column) for name in column[0]} for column in zip(*rounds)]


def cpu_seconds(pid: int) -> float:
    """What a running process has used so far, its ended threads included and its children not."""
    process_clock = ~pid << 3 | 2  # as clock_getcpuclockid(3) makes it
    return time.clock_gettime(process_clock)


def peak_mib(pid: int) -> float:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def tree_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def tree_disk_bytes(folder: Path) -> int:
    return sum(path.stat().st_blocks * 512 for path in folder.rglob("*"))
