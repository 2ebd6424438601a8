"""Old scripts keep working: opcontrol and opreport on hardware events and a module."""

import pytest

PROGRAMS = {"retire": ["retire.c"]}


def first_row(text):
    return next(line.split() for line in text.splitlines() if line.split() and line.split()[0].isdigit())


def test_two_counters_on_a_pinned_program(guest):
    text = guest.text("cpi.txt")
    assert "Counted CPU_CYCLES events" in text and "Counted INST_RETIRED events" in text
    cycles, _, instructions, _, image = first_row(text)
    assert image == "retire"
    assert int(cycles) == pytest.approx(800, rel=0.05)
    assert int(instructions) == pytest.approx(100, rel=0.05)
    assert first_row(guest.text("cpi-summed.txt"))[-1] == "retire"
    assert "cpu:1" in guest.text("cpi-per-cpu.txt")


def test_a_module_on_an_idle_cpu(guest):
    _, percent, image = first_row(guest.text("bombard.txt"))
    assert image == "packet_watch" and float(percent) > 60
    assert first_row(guest.text("bombard-symbols.txt"))[-1] == "do_rip_entry"
