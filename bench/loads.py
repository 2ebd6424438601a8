"""Real work to profile: gcc compiling thresh's own sources, and xz."""

import contextlib
import json
import os
import shlex
import signal
from collections.abc import Iterator
from pathlib import Path

from harness.paths import BIN, BUILD
from harness.thresh import Thresh

CPUS = len(os.sched_getaffinity(0))


def compile_script(thresh: Thresh, files: int | None = None) -> Path:
    """A shell script that compiles the first so many sources, or all, and keeps no output."""
    lines = []
    for entry in json.loads((BUILD / "compile_commands.json").read_text())[:files]:
        words = shlex.split(entry["command"].replace("-isystem ", "-I"))
        flags = [word for word in words if word.startswith(("-I", "-D"))]
        command = ["gcc", "-O2", "-g", *flags, "-c", entry["file"], "-o", "/dev/null"]
        lines.append(f"cd {shlex.quote(entry['directory'])} && {shlex.join(command)}")
    script = thresh.scratch / f"compile-{files}.sh"
    script.write_text("\n".join(["set -e", *lines, ""]))
    return script


def forever(*command: object) -> list[str]:
    return ["sh", "-c", 'while "$@" >/dev/null; do :; done', "sh", *map(str, command)]


@contextlib.contextmanager
def busy_machine(thresh: Thresh, with_xz: bool = True) -> Iterator[None]:
    """Keeps every CPU busy, with processes that are not the recorder's children and so not part of its cost."""
    jobs = [forever("sh", compile_script(thresh))]
    if with_xz:
        jobs.append(forever("xz", "-6", "--stdout", BIN / "thresh"))
    running = [thresh.spawn(jobs[cpu % len(jobs)]) for cpu in range(CPUS)]
    yield
    for job in running:
        if job.poll() is not None:
            raise RuntimeError(f"the load failed: {job.stderr.read()}")
        os.killpg(job.pid, signal.SIGKILL)
        job.wait()
