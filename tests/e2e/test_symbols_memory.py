"""The ways in which code gets into memory, other than by running a file."""

import re

import pytest

from harness.machine import needs_program
from harness.report import assert_split
from harness.symbols import LIFETIME, SHARES, TIME, library, output, record
from harness.workloads import build


def assert_right(thresh):
    report = thresh.report("--symbols")
    assert_split(report, image=report.row(symbol="share_60")["image"])


@pytest.mark.parametrize("way", [
    "memfd-dlopen", "memfd-exec", "tmpfile", "unlink", "mprotect", "fork", "orphan-thread",
])
def test_loaded(thresh, scratch, way):
    payload = build(SHARES) if way.endswith("exec") else library(to=scratch / "payload.so")
    record(thresh, build("symbols/loader.c"), way, LIFETIME, payload)
    assert_right(thresh)


def test_started_by_the_dynamic_loader(thresh):
    program = build(SHARES)
    record(thresh, re.findall(r"interpreter: (.*)\]", output("readelf", "-l", program))[0], program, LIFETIME)
    assert_right(thresh)


@pytest.mark.parametrize("way, flags", [
    ("dlopen", []),
    ("overwrite", []),
    ("overwrite", ["-Wl,--build-id=none"]),
    ("memfd-dlopen", ["-Wl,--build-id=none"]),
])
def test_libraries_that_reuse_one_address(thresh, way, flags):
    libraries = [library(prefix, *flags) for prefix in ("share", "later")]
    addresses = record(thresh, build("symbols/loader.c"), way, LIFETIME, *libraries).stdout.splitlines()[:2]
    assert addresses[0] == addresses[1]

    report = thresh.report("--by", "symbol")
    samples = {(prefix, percent): report.samples(symbol=f"{prefix}_{percent}")
               for prefix in ("share", "later") for percent in (60, 30, 10)}
    total = sum(samples.values())
    assert all(abs(100 * count / total - percent / 2) <= 3 for (_, percent), count in samples.items()), samples


@pytest.mark.parametrize("way", ["map", "dual", "dump", "moved"])
def test_generated_code_whose_names_are_gone(thresh, way):
    record(thresh, build("symbols/generator.c"), way, LIFETIME)
    assert_right(thresh)


def test_generated_code_that_nothing_names(thresh):
    record(thresh, build("symbols/generator.c"), "silent", LIFETIME)
    report = thresh.report("--symbols")
    assert report.samples(image="[anon]", symbol=None) + report.samples(image="[jit]", symbol=None) >= 1000


@needs_program("node")
@pytest.mark.parametrize("option", ["--perf-basic-prof", "--perf-prof"])
def test_node(thresh, option):
    script = """
        function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
        fibonacci(35);
        require('fs').rmSync(`/tmp/perf-${process.pid}.map`, { force: true });
    """
    record(thresh, "node", option, "-e", script, event=TIME)
    shares = thresh.report("--symbols").shares(image="[jit]")
    assert "fibonacci" in max(shares, key=shares.get)
