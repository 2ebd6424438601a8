"""Debian's arm64 libraries and kernel, cached outside the checkout."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from harness.paths import SOURCE

FETCH = Path(__file__).with_name("fetch")


def fetch() -> Path:
    """Returns a folder with sysroot/, kernel/, headers/ and vmlinuz. Another list of libraries gets another folder."""
    packages = subprocess.check_output([SOURCE / "scripts/list-packages", "libraries"], text=True).split()
    key = hashlib.sha256(repr(packages).encode() + FETCH.read_bytes()).hexdigest()[:12]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "thresh-lab"
    cache.mkdir(parents=True, exist_ok=True)
    folder = cache / key
    with open(cache / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            subprocess.run([FETCH, folder, *packages, "busybox-static"], check=True)
            (folder / "complete").touch()
    return folder
