"""For the tests of names: recording briefly, and placing samples on chosen addresses of a file."""

import re
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path

from harness import perf_data
from harness.thresh import Thresh
from harness.workloads import build, renamed

# Page faults, unlike time, divide exactly however busy the machine is.
SHARES = "symbols/shares.c"
FAULTS = ("-e", "page-faults:1:0:0:1")
TIME = ("-e", "cpu-clock:250007")
SECONDS = 0.02
# For a program whose file goes with it: long enough for the recorder to open that on a busy machine.
LIFETIME = 0.25


def record(thresh: Thresh, *command: object, event: tuple = FAULTS) -> subprocess.CompletedProcess:
    return thresh("record", "-q", *event, "--", *command)


def record_all(thresh: Thresh, programs: Iterable[Path]) -> None:
    """One after another, in one session."""
    record(thresh, "sh", "-ec", f'for program; do "$program" {SECONDS}; done', "sh", *programs)


def library(prefix: str = "share", *flags: str, to: Path | None = None) -> Path:
    """SHARES for dlopen, with `run` in place of main."""
    return build(SHARES, "-shared", "-fPIC", "-Dmain=run", *renamed(prefix), *flags, to=to)


def output(*command: object, **options) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **options).stdout


def build_id(path: Path) -> str:
    return re.findall(r"Build ID: (\w+)", output("readelf", "-n", path))[0]


def symbol_ranges(path: Path) -> dict[str, range]:
    """The addresses of each function, by nm. They are empty for a symbol with no size."""
    found = re.findall(r"^(\w+) (?:(\w{8,}) )?[tTwWi] (\S+)$", output("nm", "-S", path), re.MULTILINE)
    return {name: range(int(start, 16), int(start, 16) + int(size or "0", 16)) for start, size, name in found}


def names_at_starts(path: Path) -> dict[int, set[str]]:
    """All the names that nm has for each address, without their versions."""
    names: dict[int, set[str]] = {}
    for start, name in re.findall(r"^(\w+) [tTwWi] ([^@\s]+)", output("nm", path), re.MULTILINE):
        names.setdefault(int(start, 16), set()).add(name)
    return names


def file_offsets(path: Path, addresses: Iterable[int]) -> list[int]:
    loads = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", output("readelf", "-lW", path))
    segments = [[int(number, 16) for number in load] for load in loads]
    return [address - start + offset for address in addresses
            for offset, start, size in segments if start <= address < start + size]


def import_records(thresh: Thresh, records: list[bytes]) -> None:
    """As the session `current`."""
    recording = thresh.scratch / "perf.data"
    recording.write_bytes(perf_data.Recording(["INST_RETIRED"], records=records).file())
    thresh("import", recording, "--save", "imported")
    (thresh.dir / "samples/imported").rename(thresh.dir / "samples/current")


def import_addresses(thresh: Thresh, path: Path, addresses: Iterable[int]) -> None:
    """A session with one sample at each address, which reaches code that no run would and other machines' too."""
    base = 0x10000000
    samples = [perf_data.sample(0, 1, base + offset, 10) for offset in file_offsets(path, addresses)]
    import_records(thresh, [perf_data.mapping(1, base, 1 << 28, str(path)), *samples])


def names_by_address(thresh: Thresh, path: Path, addresses: Iterable[int], *options: object) -> dict[int, str | None]:
    import_addresses(thresh, path, addresses)
    return {address_of(row): row["symbol"] for row in thresh.report("--by", "symbol,address", *options).rows()}


def address_of(row: dict) -> int:
    return int(row["address"], 16)


def assert_stacks_cross(thresh: Thresh, *specification: str) -> None:
    """The stacks of symbols/crossings.c lead to main, by way of the right functions."""
    folded = thresh("export", *specification, "--format", "folded", "-o", "-").stdout
    stacks = [(names.split(";"), int(weight)) for names, weight in re.findall(r"(.*) (\d+)\n", folded)]

    def check(is_inner: Callable[[str], bool], callers: str) -> None:
        chosen = [(names, weight) for names, weight in stacks if any(map(is_inner, names))]
        right = sum(weight for names, weight in chosen if f";{callers};" in ";".join(["", *names]))
        assert right >= 0.99 * sum(weight for _, weight in chosen) > 0, chosen

    check(lambda name: name == "in_handler", "main;through_signal;interrupted")
    check(lambda name: name.endswith("clock_gettime"), "main")
    vdso_names = ("__vdso_clock_gettime", "__kernel_clock_gettime")
    callers = {names[i - 1] for names, _ in stacks for i, name in enumerate(names) if name in vdso_names}
    assert callers == {"clock_gettime"}
    check(lambda name: name.startswith("labs"), "main;through_plt")
