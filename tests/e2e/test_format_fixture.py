"""Sessions in format 1, recorded by tests/fixtures/record, which every later version must read as the first did."""

import json
import shutil

import pytest

from harness.paths import SOURCE

FIXTURE = SOURCE / "tests/fixtures/format-1"
KEYS = ("image", "symbol", "cpu", "thread", "pid", "tid", "samples", "counts")


@pytest.fixture
def old(thresh):
    for part in ("samples", "images"):
        shutil.copytree(FIXTURE / part, thresh.dir / part)
    return thresh


def expected(name):
    return json.loads((FIXTURE / "expected" / name).read_text())


def picked(rows, keys):
    return sorted(json.dumps([row[key] for key in keys]) for row in rows)


def assert_reads_as(thresh, name):
    report, then = thresh.report(f"session:{name}", "--by=image,symbol,cpu,thread"), expected(f"{name}.json")
    assert picked(report["rows"], KEYS) == picked(then["rows"], KEYS)
    for key in ("name", "threshold", "source", "samples", "lost"):
        assert [event[key] for event in report["events"]] == [event[key] for event in then["events"]]
    assert report.count(1, symbol="touch") == 300  # pages, each a fault and a cache miss
    assert "damaged" not in str(report["warnings"])


@pytest.mark.parametrize("name", ["folded", "killed", "simulated"])
def test_samples(old, name):
    assert_reads_as(old, name)


@pytest.mark.parametrize("name", ["folded", "killed"])
def test_stacks(old, name):
    stacks = old("export", f"session:{name}", "event:cpu-clock", "--format=folded", "-o", "-").stdout
    assert sorted(stacks.splitlines()) == sorted((FIXTURE / "expected" / f"{name}.stacks").read_text().splitlines())


def test_arcs(old):
    assert "30000003" in old("report", "session:simulated", "--callgraph").stdout  # spin, as called by heavy


def test_timeline(old):
    keys = ("tid", "reason", "wait_ns", "count")
    assert picked(old.report("session:folded", "--waits")["rows"], keys) == picked(
        expected("folded.waits.json")["rows"], keys)


def test_archive(thresh):
    thresh("import", FIXTURE / "folded.tar.zst", "--save", "folded")
    assert_reads_as(thresh, "folded")
