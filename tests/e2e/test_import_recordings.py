"""Recordings from real hardware, against perf's own reading of them."""

import collections
import re
from pathlib import Path

import pytest

from harness.machine import needs_program

NEWER_THAN_PERF = "linux-perf-data.sleep.data"

# Where thresh's count and perf's differ on purpose. This recording has the kernel and every module at address 0, since
# their addresses were hidden, and perf gives its one kernel sample to the module that happens to be listed last.
EXPLAINED = {
    ("simpleperf.perf.data", "cycles", 6, "kernel"): (1, 0),
    ("simpleperf.perf.data", "cycles", 6, "pata_acpi"): (0, 1),
}


def common_name(image):
    """perf has other names for the kernel, modules and anonymous code, and counts the idle loop as the kernel."""
    if image in ("[kernel.kallsyms]", "[kernel.vmlinux]", "[idle]", "vmlinux"):
        return "kernel"
    if re.match(r"\[JIT\]|\[anon|anon |//anon|perf-\d+\.map", image):
        return "anonymous"
    return re.sub(r"\.ko(\.\w+)?$", "", Path(image).name.strip("[]")).replace("-", "_")


def read_by_perf(thresh, path):
    """Samples by event, CPU and image. The events of a hybrid CPU's kinds of core are one."""
    text = thresh.run(["perf", "report", "--force", "--input", path, "--stdio", "--no-children", "--no-group",
                       "-g", "none", "--fields", "sample,cpu,dso", "--sort", "cpu,dso", "-t", "|"]).stdout
    counts = collections.Counter()
    for line in text.splitlines():
        if heading := re.match(r"# Samples: .* of events? '(.*)'", line):
            event = re.sub(r"^cpu_\w+/(.*)/$", r"\1", heading[1]).removesuffix(":HG")
        elif line.strip() and not line.startswith("#"):
            samples, cpu, image = (cell.strip() for cell in line.split("|"))
            counts[event, None if int(cpu) < 0 else int(cpu), common_name(image)] += int(samples)
    return counts


def read_by_thresh(thresh, session):
    report = thresh.report(f"session:{session}", "--by", "image,cpu", "--include-idle")
    counts = collections.Counter()
    for row in report.rows():
        for event, samples in zip(report["events"], row["samples"]):
            counts[event["name"], row["cpu"], common_name(row["image"])] += samples
    return +counts


@pytest.fixture(scope="module")
def imported(module_thresh, recordings):
    module_thresh("import", *recordings.glob("*.data*"))
    return module_thresh


@needs_program("perf")
def test_samples_by_event_cpu_and_image_equal_perfs(imported, recordings):
    differences = {}
    paths = [path for path in recordings.glob("*.data*") if path.name != NEWER_THAN_PERF]
    for path in paths:
        ours, perfs = read_by_thresh(imported, path.name), read_by_perf(imported, path)
        assert perfs, path
        differences |= {(path.name, *key): (ours[key], perfs[key]) for key in ours | perfs if ours[key] != perfs[key]}
    assert differences == EXPLAINED


def test_a_recording_with_larger_attributes_than_ours(imported):
    """Five of its seven samples skidded into the kernel, of which it has no map."""
    report = imported.report(f"session:{NEWER_THAN_PERF}")
    assert (report.samples(), report.samples(image="ld-linux-x86-64.so.2")) == (7, 2)


def test_ratios_in_frequency_mode_come_from_periods(imported):
    report = imported.report("session:perf.data.i686-3.4", "--include-idle")
    assert report.samples(1) / report.samples(0) == pytest.approx(1.054, abs=0.001)
    assert report.count(1) / report.count(0) == pytest.approx(0.322, abs=0.001)


def test_throttling_is_told(imported):
    report = imported.report("session:perf.data.throttle-3.8", "--ratio", "instructions/cycles")
    assert report["events"][0]["throttled"]
    assert any("unreliable" in warning for warning in report["warnings"])


def test_lost_samples_are_told(imported):
    assert sum(event["lost"] for event in imported.report("session:perf.data.lost_samples-4.4")["events"]) == 2


def test_a_hybrid_cpu_gives_one_event(imported):
    events = imported.report("session:perf.data.hybrid_topology")["events"]
    assert [(event["name"], event["samples"]) for event in events] == [("cycles:ppp", 7)]


def test_cpus_keep_their_numa_nodes(imported):
    assert len(imported.report("session:perf.data.numatopology-3.2", "--by", "node", "--include-idle").rows()) > 1
