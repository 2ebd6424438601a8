"""Unwinding on arm64 without frame pointers."""

import pytest

PROGRAMS = {"sort_numbers": ["sort_numbers.c", "-fomit-frame-pointer"]}


def stacks_of(thresh, *specification):
    """Each stack, outermost name first, with its weight."""
    folded = thresh("export", "session:stacks", *specification, "--format", "folded", "-o", "-").stdout
    return [(names.split(";"), int(weight)) for names, weight in (line.rsplit(" ", 1) for line in folded.splitlines())]


def percent_through(stacks, name):
    return 100 * sum(weight for names, weight in stacks if name in names) / sum(weight for _, weight in stacks)


def test_stacks_reach_main_through_libc(thresh):
    process = thresh.report("session:stacks", "--by", "process").rows(process="sort_numbers")[0]
    assert process["samples"][0] > 500
    stacks = stacks_of(thresh, f"tgid:{process['pid']}")
    assert percent_through(stacks, "main") >= 99
    assert percent_through(stacks, "sort_often") == pytest.approx(75, abs=3)
    assert percent_through(stacks, "sort_seldom") == pytest.approx(25, abs=3)


def test_one_stack_joins_user_kernel_and_module_frames(thresh):
    stacks = stacks_of(thresh, "lib-image:spin_a")
    assert percent_through(stacks, "a_hot") == pytest.approx(75, abs=6)
    assert percent_through(stacks, "vfs_write") == 100
    assert all("el0t_64_sync" in names[1:] for names, _ in stacks)
