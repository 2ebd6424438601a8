"""opcontrol and operf: oprofile's messages, files and exit codes."""

import re
import signal

import pytest

from harness.collecting import sessions, touches
from harness.machine import needs_root, pinned
from harness.workloads import build


@needs_root
def test_opcontrol_says_what_oprofile_said(thresh, scratch):
    def says(*arguments, **options):
        return thresh.compat("opcontrol", *arguments, **options).stdout

    assert says("--init") == says("--deinit") == says("--reset") == says("--save=none") == ""
    assert thresh.compat("opcontrol", "--stop").stderr == "Daemon not running\n"
    says("--dump", status=1)
    assert re.fullmatch(r"Using default event: \S+:0:1:1\nUsing log file \S+\nDaemon started.\nProfiler running.\n",
                        says("--no-vmlinux", "-s"))
    assert says("--start") == "Profiler running.\n"
    assert says("--start-daemon") == says("-d") == ""
    assert says("--reset") == says("--save", "one") == "Signalling daemon... done\n"
    says("--save=one", status=1)
    assert says("-t") == "Stopping profiling.\n"
    assert says("--stop") == ""
    assert re.match(r"Daemon paused: pid \d+\n", says("--status"))
    assert says("--start") == "Profiler running.\n"
    assert says("-h") == "Stopping profiling.\nKilling daemon.\n"
    assert thresh.daemons() == [] and sessions(thresh) == ["current", "one"]


@needs_root
def test_opcontrol_keeps_its_settings_in_daemonrc(thresh, scratch):
    def opcontrol(*arguments):
        return thresh.compat("opcontrol", *arguments, env={"THRESH_SESSION_DIR": None}).stdout

    faults = build("faults.c", to=scratch / "faults")
    opcontrol(f"--session-dir={thresh.dir}")
    opcontrol("--setup", "-e=page-faults:100::0:1", "--separate=kernel,cpu", "-i", faults, "--cpu-buffer-size=0x10000")
    opcontrol("--status", "--separate=none")
    assert opcontrol("--status").splitlines() == [
        "Daemon not running", f"Session-dir: {thresh.dir}", "Event 0: page-faults:100:0:0:1",
        "Separate options: library kernel cpu", "vmlinux file: none", f"Image filter: {faults}", "Call-graph depth: 0",
        "CPU buffer size: 65536"]

    opcontrol("--event=page-faults:1", "--cpu-buffer-size=200000", "--start")
    thresh.run(pinned(faults, 3000))
    opcontrol("--shutdown")
    assert touches(thresh, faults) == 3000

    opcontrol("--callgraph=010")
    assert "CALLGRAPH=8\n" in (scratch / ".oprofile/daemonrc").read_text()
    (scratch / ".oprofile/daemonrc").unlink()
    assert "Event 0" not in opcontrol("--status", f"--session-dir={thresh.dir}")


@pytest.mark.parametrize("arguments", ["--reset --start", "--stop --separate=cpu", "--setup", "--verbose", "--xen=x",
                                       "--event=nonsense:1000", "--callgraph=deep", "--vmlinux=/no/file", "--what"])
def test_opcontrol_fails_with_1_and_stores_nothing(thresh, scratch, arguments):
    assert thresh.compat("opcontrol", *arguments.split(), status=1).stderr
    assert not (scratch / ".oprofile").exists()


def test_help_version_and_events(thresh):
    for arguments in ([], ["--stop", "-?"]):
        result = thresh.compat("opcontrol", *arguments)
        assert result.stdout == "" and "--shutdown" in result.stderr
    assert thresh.compat("opcontrol", "-v").stdout.startswith("opcontrol: oprofile 0.9.9 compiled on ")
    assert thresh.compat("opcontrol", "-l").stdout == thresh.compat("ophelp").stdout
    assert "--system-wide" in thresh.compat("operf", "-h").stdout


def test_operf_appends_or_keeps_the_previous_run_and_exits_0(thresh, scratch):
    def operf(*arguments):
        return thresh.compat("operf", *arguments, env={"THRESH_SESSION_DIR": None}).stderr

    faults = build("faults.c")
    stderr = operf("sh", "-c", "exit 3")
    assert "operf: Profiler started\n" in stderr and "status 3" in stderr and stderr.endswith("Profiling done.\n")
    operf("-e", "page-faults:10,minor-faults:20", "-t", *pinned(faults, 1000))
    operf("--append", "--events=page-faults:10,minor-faults:20", *pinned(faults, 500))

    data = thresh.elsewhere("oprofile_data")
    assert sessions(data) == ["current", "previous"]
    assert touches(data, faults) == pytest.approx(150, abs=2)


def test_operf_follows_a_process_until_interrupted(thresh):
    sleeper = thresh.spawn(["sleep", 100])
    operf = thresh.spawn([thresh.compat_dir / "operf", "--pid", sleeper.pid])
    next(line for line in operf.stderr if "Profiler started" in line)
    operf.send_signal(signal.SIGINT)
    assert operf.wait(30) == 0 and sleeper.poll() is None and sessions(thresh) == ["current"]


@pytest.mark.parametrize("arguments", ["", "-s true", "-p 1 true", "-d missing true", "-e nonsense:1 true"])
def test_operf_fails_with_1(thresh, arguments):
    assert thresh.compat("operf", *arguments.split(), status=1).stderr
