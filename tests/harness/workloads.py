"""Compiles the programs of tests/workloads, once for each set of flags."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from harness.paths import BUILD, WORKLOADS

COMPILERS = {".c": "gcc", ".cc": "g++", ".cpp": "g++", ".S": "gcc", ".rs": "rustc"}


def build(source: str | Path, *flags: str, compiler: str | None = None, to: Path | None = None) -> Path:
    """Returns the program made from `source`, a name in tests/workloads or a full path.

    `flags` follow "-O2 -g", so they can undo those. The result is shared and must not be changed: `to` gives a
    private copy at that path, written in place as cp would.
    """
    path = WORKLOADS / source
    defaults = ["-O", "-g"] if path.suffix == ".rs" else ["-O2", "-g", "-D_GNU_SOURCE", "-pthread"]
    command = [compiler or COMPILERS[path.suffix], *defaults, str(path), *map(str, flags)]
    program = BUILD / "tests/workloads" / _fingerprint(command, path) / path.stem
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        unfinished = program.with_name(f"{program.name}-{os.getpid()}")
        subprocess.run([*command, "-o", unfinished], check=True)
        unfinished.rename(program)
    if to is None:
        return program
    to.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(program, to))


def renamed(prefix: str) -> list[str]:
    """The flags that turn share_60, share_30 and share_10 into PREFIX_60 and so on."""
    return [f"-Dshare_{percent}={prefix}_{percent}" for percent in (60, 30, 10)]


def _fingerprint(command: list[str], source: Path) -> str:
    digest = hashlib.sha256(repr(command).encode())
    for path in [source, *sorted(source.parent.glob("*.h"))]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
