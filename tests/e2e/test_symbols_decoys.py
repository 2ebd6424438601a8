"""The names are those of the code that ran, though another program takes its path. The decoy has the same functions
at the same offsets under other names, so any confusion shows."""

import shutil

import pytest

from harness.machine import needs_root
from harness.report import assert_split
from harness.symbols import FAULTS, LIFETIME, SECONDS, SHARES, library, record
from harness.workloads import build, renamed

START = './split "$1" & while [ /proc/$!/exe -ef /proc/$$/exe ]; do :; done'  # until it is no longer the shell
with_and_without_build_id = pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=["build-id", "none"])


def assert_never_the_decoy(report):
    assert not [row for row in report.rows() if (row["symbol"] or "").startswith("decoy")]


def assert_right(thresh, image=None):
    """By default, of the one image that has the functions."""
    report = thresh.report("--symbols")
    assert_never_the_decoy(report)
    assert_split(report, image=image or report.row(symbol="share_60")["image"])


def decoy(*flags, to=None):
    return build(SHARES, *renamed("decoy"), *flags, to=to)


@with_and_without_build_id
@pytest.mark.parametrize("script", [
    f"{START}; cp decoy new; mv new split; wait",
    f"{START}; rm split; wait",
    './split "$1"; cp decoy split',
], ids=["rebuilt", "deleted", "overwritten"])
def test_changed_during_recording(thresh, scratch, script, flags):
    program = build(SHARES, *flags, to=scratch / "split")
    decoy(*flags, to=scratch / "decoy")
    record(thresh, "sh", "-ec", script, "sh", LIFETIME)
    decoy(*flags, to=program)
    assert_right(thresh, program)


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"], ["-Wl,--build-id=0xdeadbeef"]])
def test_two_builds_at_one_path_keep_their_own_names(thresh, scratch, flags):
    build(SHARES, *flags, to=scratch / "split")
    build(SHARES, *renamed("later"), *flags, to=scratch / "later")
    record(thresh, "sh", "-ec", './split "$1"; cp later split; ./split "$1"', "sh", LIFETIME)

    shares = thresh.report("--symbols").shares(image="split")
    assert all(abs(shares[f"{prefix}_{percent}"] - percent / 2) <= 3
               for prefix in ("share", "later") for percent in (60, 30, 10)), shares


@needs_root
@with_and_without_build_id
@pytest.mark.parametrize("script", [
    'chroot box "$PWD/app/split" "$1"',
    'unshare -m sh -ec \'mount --bind "box$PWD/app" app; exec app/split "$0"\' "$1"',
    'mkdir upper work merged; unshare -mpf sh -ec \''
    'mount -t overlay -o lowerdir=box,upperdir=upper,workdir=work overlay merged; here=$PWD; cd merged; mkdir old;'
    'PATH=$PATH:/usr/sbin:/sbin pivot_root . old; exec "$here/app/split" "$0"\' "$1"',
], ids=["chroot", "mount-namespace", "overlay-container"])
def test_in_a_container_that_is_gone(thresh, scratch, script, flags):
    build(SHARES, "-static", *flags, to=scratch / f"box{scratch}/app/split")
    decoy("-static", *flags, to=scratch / "app/split")
    # With kernel mode too, so that reading the kernel's symbols competes with opening the file in time.
    record(thresh, "sh", "-ec", script, "sh", LIFETIME, event=("-e", "page-faults:1"))
    shutil.rmtree(scratch / "box")
    assert_right(thresh)


@with_and_without_build_id
def test_a_process_older_than_the_recording(thresh, scratch, flags):
    path = library("share", *flags, to=scratch / "plugin.so")
    process = thresh.spawn([build("symbols/loader.c"), "when-told", LIFETIME, path], stdin=-1)
    assert process.stdout.readline() == "loaded\n"
    path.unlink()
    library("decoy", *flags, to=path)

    recorder = thresh.start("record", *FAULTS, "-p", process.pid)
    recorder.stderr.readline()
    process.communicate("\n")
    recorder.communicate()
    assert_right(thresh, path)


@pytest.mark.parametrize("name", ["a b (deleted) [c];d", "line\nbreak\x1b[31m", "=程序"])
def test_odd_paths(thresh, scratch, name):
    program = build(SHARES, to=scratch / name / name)
    record(thresh, program, SECONDS)
    decoy(to=program)
    assert_right(thresh, program)
    assert "\x1b" not in thresh("report", "--symbols").stdout + thresh("annotate", "share_60").stdout


def test_another_program_with_the_same_build_id(thresh, scratch):
    build_id = f"-Wl,--build-id=0x{'0123456789' * 4}"
    record(thresh, decoy("-O0", "-g3", build_id, to=scratch / "earlier"), LIFETIME)
    record(thresh, build(SHARES, build_id, to=scratch / "split"), LIFETIME)
    assert_right(thresh)
