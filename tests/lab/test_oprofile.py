"""Old scripts keep working: opcontrol and opreport on hardware events and a module."""

import pytest

from harness.known_samples import table_lines

PROGRAMS = {"retire": ["retire.c"]}


def first_row(text):
    return table_lines(text)[0]


def row_of(text, image):
    (row,) = [row for row in table_lines(text) if row[-1] == image]
    return row


def test_two_counters_on_a_pinned_program(guest):
    """The daemon, which reads the kernel's symbols on the same CPU, may have more samples than the program."""
    text = guest.text("cpi.txt")
    assert "Counted CPU_CYCLES events" in text and "Counted INST_RETIRED events" in text
    cycles, _, instructions, _, _ = row_of(text, "retire")
    assert int(cycles) == pytest.approx(800, rel=0.05)
    assert int(instructions) == pytest.approx(100, rel=0.05)
    assert row_of(guest.text("cpi-summed.txt"), "retire")[0] == cycles
    assert "cpu:1" in guest.text("cpi-per-cpu.txt")


def test_a_module_on_an_idle_cpu(guest):
    _, percent, image = first_row(guest.text("bombard.txt"))
    assert image == "packet_watch" and float(percent) > 60
    assert first_row(guest.text("bombard-symbols.txt"))[-1] == "do_rip_entry"
