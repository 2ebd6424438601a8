"""The sessions that the tests of `thresh export` share."""

import shutil
from pathlib import Path

from harness.thresh import Thresh
from harness.workloads import build

ODD_NAME = '</script><img src=x onerror=alert(1)>; (7) "&amp; <!-- 名'
ODD_PROGRAM = "o;d d\n名"
EVENTS = ["-e", "cpu-clock:250000", "-e", "page-faults:10"]


def odd_branches(thresh: Thresh) -> Path:
    """branches.c, with ODD_NAME and ODD_PROGRAM for names."""
    program = thresh.scratch / ODD_PROGRAM
    if not program.exists():
        thresh.run(["objcopy", "--redefine-sym", f"odd_name={ODD_NAME}", build("branches.c"), program])
    return program


def record_branches(thresh: Thresh) -> None:
    """Saves the sessions "stacks" and "flat"."""
    thresh("record", "-g", *EVENTS, "--save", "stacks", "--", odd_branches(thresh), 0.4)
    thresh("record", *EVENTS, "--save", "flat", "--", odd_branches(thresh), 0.1)


def simulate_branches(thresh: Thresh) -> None:
    """Saves the session "simulated"."""
    program = shutil.copy(odd_branches(thresh), thresh.scratch / "branches")
    events = ["-e", "INST_RETIRED", "-e", "L1D_REPL"]
    thresh("record", "--simulate", *events, "--save", "simulated", "--", program, 0.05)


def export(thresh: Thresh, file: str, *args: object) -> Path:
    """In the format that the file's name implies."""
    path = thresh.scratch / file
    thresh("export", *args, "-o", path)
    return path
