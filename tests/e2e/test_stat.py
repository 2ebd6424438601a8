"""thresh stat and ocount."""

import csv
import json
import re
import signal

import pytest

from harness.collecting import wait_until
from harness.machine import CPUS, PINNED_CPU, has_pmu, needs_root, pinned
from harness.workloads import build

FAULTS = 5000
STARTUP = 400  # faults that loading a program or two may take


def stat(thresh, *args, **options):
    return json.loads(thresh("stat", "--format", "json", *args, **options).stdout)


def counts(result):
    return {event["name"]: event["count"] for event in result["events"]}


def test_a_busy_program(thresh):
    result = stat(thresh, "--", build("split.c"), 0.3)
    # The clock also counts what a hypervisor takes, so only the run's length bounds it from above.
    assert 0.29 <= result["user_seconds"] + result["system_seconds"] <= 1.01 * result["seconds"]
    assert result["user_seconds"] > 3 * result["system_seconds"]
    assert result["cpus_used"] == pytest.approx(counts(result)["task-clock"] / 1e9 / result["seconds"], rel=0.02)


def test_the_first_line_tells_a_waiting_program(thresh):
    first = thresh("stat", "sleep", "0.3").stdout.splitlines()[0]
    assert re.fullmatch(r"0\.\d\d CPUs used over \S+ s \(mostly waiting\): \S+ s user, \S+ s system, "
                        r"[1-9]\d* context switches", first)


def test_children_are_counted_and_the_status_is_the_commands(thresh):
    program = build("faults.c")
    script = f"{program} {FAULTS}; {program} {FAULTS}; exit 7"
    result = stat(thresh, "-e", "page-faults:100", "sh", "-c", script, status=7)
    assert 2 * FAULTS <= counts(result)["page-faults"] <= 2 * FAULTS + STARTUP


def test_metrics_and_formulas(thresh):
    result = stat(thresh, "--metric", "faults-per-second", "--ratio", "faults/2", "--ratio", "faults/0", "--",
                  build("faults.c"), FAULTS)
    faults, clock = counts(result)["page-faults"], counts(result)["cpu-clock"]
    assert {ratio["name"]: ratio["value"] for ratio in result["ratios"]} == {
        "faults/2": faults / 2, "faults/0": None, "faults-per-second": pytest.approx(1e9 * faults / clock)}


def test_a_command_per_cpu(thresh):
    result = stat(thresh, "-e", "faults", "--per-cpu", "--", *pinned(build("faults.c"), FAULTS))
    by_cpu = {row["cpu"]: row["counts"][0] for row in result["rows"]}
    assert FAULTS <= by_cpu[PINNED_CPU] <= sum(by_cpu.values()) == counts(result)["faults"] <= FAULTS + STARTUP


@needs_root
def test_every_cpu_at_intervals(thresh):
    result = thresh("stat", "-a", "--per-cpu", "-e", "cpu-clock", "-I", "100ms", "--duration", "0.4", "--format=json")
    *intervals, total = map(json.loads, result.stdout.splitlines())
    assert total["total"] and 2 <= len(intervals) <= 4
    assert {row["cpu"] for row in total["rows"]} >= set(CPUS)
    assert sum(counts(interval)["cpu-clock"] for interval in intervals) == counts(total)["cpu-clock"]
    assert total["rows"][0]["counts"][0] == pytest.approx(total["seconds"] * 1e9, rel=0.2)


def test_a_running_process_until_it_ends(thresh, scratch):
    wait = "while [ ! -s counts.csv ]; do sleep 0.02; done"  # for the first interval
    process = thresh.spawn(["sh", "-c", f"{wait}; exec {build('split.c')} 0.2"])
    thresh("stat", "-p", process.pid, "-e", "task-clock", "-I", "50ms", "--format", "csv", "-o", "counts.csv")
    with open(scratch / "counts.csv") as file:
        *intervals, total = [row for row in csv.DictReader(file) if row["name"] == "task-clock"]
    assert total["time"] == "total"
    assert 0.19 <= float(total["value"]) / 1e9 <= 1.1 * float(intervals[-1]["time"])


def test_interrupting_prints_what_was_counted(thresh, scratch):
    process = thresh.start("stat", "--", "sh", "-c", "touch started; exec sleep 60")
    wait_until((scratch / "started").exists)
    process.send_signal(signal.SIGTERM)
    assert "CPUs used" in process.communicate(timeout=30)[0]
    assert process.returncode == 128 + signal.SIGTERM


@pytest.mark.parametrize("args, status, message", [
    ([], 2, "say what to count"),
    (["-a", "-p", "1"], 2, "not several"),
    (["-C", "0,9999", "true"], 1, "CPU 9999 is offline"),
    (["-p", "abc"], 2, "not a list of process"),
    (["-I", "1ms", "true"], 2, "10ms or more"),
    (["--ratio", "faults/nothing", "true"], 2, "unknown event 'nothing'"),
    (["--metric", "icp", "true"], 2, "did you mean"),
    (["no-such-program"], 1, "not found in PATH"),
    (["-o", "no/such/folder", "true"], 1, "cannot write"),
])
def test_faults_say_what_to_do(thresh, args, status, message):
    assert message in thresh("stat", *args, status=status).stderr


def test_a_hardware_event_counts_or_says_why_not(thresh):
    if has_pmu():
        assert counts(stat(thresh, "-e", "INST_RETIRED", "true"))["INST_RETIRED"] > 10000
    else:
        assert "no PMU" in thresh("stat", "-e", "INST_RETIRED", "true", status=1).stderr


def test_ocount_table(thresh):
    result = thresh.compat("ocount", "-e", "page-faults:0:0:1", "sh", "-c", f"{build('faults.c')} {FAULTS}; exit 3")
    assert re.fullmatch(r"\nEvents were actively counted for \S+ seconds\.\nEvent counts \(actual\) for /\S+/sh:\n"
                        r"\tEvent +Count +% time counted\n\tpage-faults:0:0:1 +5,\d\d\d +100\.00\n", result.stdout)
    assert "status 3" in result.stderr


def test_ocount_brief_intervals_by_thread(thresh):
    process = thresh.spawn(["sleep", "60"])
    result = thresh.compat("ocount", "-b", "-t", "-r", process.pid, "-e", "faults,task-clock", "-i", "100:2")
    interval = rf"timestamp,\d+\n{process.pid},faults,\d+,100\.00\n{process.pid},task-clock,\d+,100\.00\n"
    assert re.fullmatch(interval * 2, result.stdout)


@pytest.mark.parametrize("args", [[], ["-s", "true"], ["-c", "true"], ["-e", "nothing", "true"], ["-i", "x", "true"]])
def test_ocount_fails_with_1(thresh, args):
    assert thresh.compat("ocount", *args, status=1).stderr
