"""The figures of a published oprofile run on an 8-CPU Core 2, from a perf.data generated with its counts."""

from pathlib import Path

import pytest

from harness.perf_data import END_OF_ROUND, KERNEL_TEXT, Recording, mapping, sample

# Image, then the samples and percentages of INST_RETIRED and L1D_REPL on CPU 1.
TABLE = [line.split() for line in """\
l1thrash 1834500 91.0882 305283 99.0179
vmlinux 154499 7.6713 2969 0.9630
oprofile 21655 1.0752 21 0.0068
libc-2.5.so 2176 0.1080 16 0.0052
ld-2.5.so 442 0.0219 10 0.0032
bash 435 0.0216 2 6.5e-04
libcrypto.so.0.9.8b 108 0.0054 3 9.7e-04
nf_ses_watch 47 0.0023 3 9.7e-04
sshd 43 0.0021 1 3.2e-04
libpython2.4.so.1.0 35 0.0017 2 6.5e-04
libavahi-common.so.3.4.3 10 5.0e-04 0 0
cupsd 10 5.0e-04 1 3.2e-04
libcups.so.2 9 4.5e-04 0 0
bnx2 7 3.5e-04 0 0
libavahi-core.so.4.0.5 3 1.5e-04 0 0
libpthread-2.5.so 1 5.0e-05 0 0
timemodule.so 1 5.0e-05 0 0""".splitlines()]
MODULES = {"oprofile", "nf_ses_watch", "bnx2"}
PID = 100
SIZE = 1 << 20


def place(index, image):
    if image == "vmlinux":
        return -1, KERNEL_TEXT, "[kernel.kallsyms]_stext"
    if image in MODULES:
        return -1, 0xFFFFFFFFA0000000 + index * SIZE, f"/lib/modules/2.6.18/{image}.ko"
    return PID, (index + 1) * SIZE, f"/reference/{image}"


@pytest.fixture(scope="module")
def imported(module_thresh):
    recording = Recording(["INST_RETIRED", "L1D_REPL"])
    places = [place(index, row[0]) for index, row in enumerate(TABLE)]
    recording.records += [mapping(pid, start, SIZE, path) for pid, start, path in places]
    for time, ((_, start, _), (_, instructions, _, misses, _)) in enumerate(zip(places, TABLE), 1):
        for event, count in enumerate((int(instructions), int(misses))):
            thousands, rest = divmod(count, 1000)
            one = sample(event, PID, start + 64, time, cpu=1)
            recording.records += [one * 1000 + END_OF_ROUND] * thousands + [one * rest]
        recording.records.append(sample(0, PID, start + 64, time, cpu=0) * time)
    module_thresh("import", "-", "--save", "l1thrash", input=recording.pipe(), text=False)
    return module_thresh


def rows_of(text):
    return [line.split() for line in text.splitlines() if line.split() and line.split()[0].isdigit()]


def test_counts_and_percentages_digit_for_digit(imported):
    rows = rows_of(imported("report", "session:l1thrash", "cpu:1").stdout)
    assert sorted([Path(row[-1]).name, *row[:4]] for row in rows) == sorted(TABLE)


def test_misses_per_instruction(imported):
    rows = rows_of(imported("report", "session:l1thrash", "cpu:1", "--ratio", "L1D_REPL/INST_RETIRED").stdout)
    assert "0.1664" in rows[0] and rows[0][-1].endswith("l1thrash")
    assert "0.0192" in rows[1] and rows[1][-1] == "vmlinux"
