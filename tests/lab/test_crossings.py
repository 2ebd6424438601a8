"""Unwinding on arm64 through a signal frame, the vdso and a PLT stub, in code that signs its return addresses."""

from harness.symbols import assert_stacks_cross

PROGRAMS = {
    "crossings": ["symbols/crossings.c", "-fno-builtin", "-fomit-frame-pointer", "-mbranch-protection=standard"],
}


def test_stacks_reach_main(thresh):
    assert_stacks_cross(thresh, "session:crossings")
