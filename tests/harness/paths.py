"""Where the sources and the build under test are."""

import os
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("THRESH_BUILD_DIR", SOURCE / "build")).resolve()
BIN = BUILD / "bin"
COMPAT = BUILD / "libexec/thresh/compat"
WORKLOADS = SOURCE / "tests/workloads"
