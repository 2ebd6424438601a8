"""Stacks cross signal frames, the vdso and PLT stubs, in code without frame pointers."""

import pytest

from harness.machine import needs_program
from harness.symbols import assert_stacks_cross
from harness.workloads import build


@pytest.mark.parametrize("flags", [
    pytest.param([], id="eh_frame"),
    pytest.param(["-fuse-ld=lld", "-fno-asynchronous-unwind-tables", "-gz"], id="debug_frame",
                 marks=needs_program("ld.lld")),
])
def test_stacks_reach_main(thresh, flags):
    program = build("symbols/crossings.c", "-fno-builtin", "-fomit-frame-pointer", *flags)
    thresh("record", "-q", "-g", "-e", "cpu-clock:250000", "--", program, 0.1)
    assert_stacks_cross(thresh)
