"""The sessions that the tests of `thresh export` share."""

from pathlib import Path

from harness.thresh import Thresh
from harness.workloads import build

ODD_NAME = '</script><img src=x onerror=alert(1)>; (7) "&amp; <!-- 名'
ODD_PROGRAM = "o;d d\n名"
EVENTS = ["-e", "cpu-clock:250000", "-e", "page-faults:10"]


def record_branches(thresh: Thresh) -> Path:
    """Saves branches.c, with ODD_NAME and ODD_PROGRAM for names, as the sessions "stacks" and "flat"."""
    program = thresh.scratch / ODD_PROGRAM
    thresh.run(["objcopy", "--redefine-sym", f"odd_name={ODD_NAME}", build("branches.c"), program])
    thresh("record", "-g", *EVENTS, "--save", "stacks", "--", program, 0.4)
    thresh("record", *EVENTS, "--save", "flat", "--", program, 0.2)
    return program


def simulate_branches(thresh: Thresh) -> Path:
    """Saves branches.c as the session "simulated"."""
    program = build("branches.c")
    thresh("record", "--simulate", "-e", "INST_RETIRED", "-e", "L1D_REPL", "--save", "simulated", "--", program, 0.05)
    return program


def export(thresh: Thresh, file: str, *args: object) -> Path:
    """In the format that the file's name implies."""
    path = thresh.scratch / file
    thresh("export", *args, "-o", path)
    return path
