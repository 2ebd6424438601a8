"""The timeline where there are counters. The emulator's instructions take 8 cycles each."""

import json

import pytest

from harness.waits import waits

PROGRAMS = {"retire": ["retire.c"], "waits": ["waits.c", "-D_GNU_SOURCE", "-pthread"]}


def test_each_thread_gets_the_instructions_of_its_own_spans(thresh):
    threads = [thread for thread in waits(thresh, "session:spans")["threads"] if thread["thread"] == "retire"]
    for thread, own in zip(threads, (30e6, 20e6), strict=True):  # the kernel adds an exec, ticks and the tracing
        assert own <= thread["instructions"] <= 1.25 * own
    assert [thread["ipc"] for thread in threads] == pytest.approx([1 / 8, 1 / 8], rel=0.05)


def test_every_running_span_has_its_instructions_per_cycle(thresh):
    events = json.loads(thresh("export", "session:spans", "--format", "trace", "-o", "-").stdout)["traceEvents"]
    spans = [event for event in events if event["cat"] == "cpu" and event["name"] == "retire" and event["dur"] > 500]
    assert len(spans) > 20
    for span in spans:
        assert span["args"]["ipc"] == pytest.approx(1 / 8, rel=0.05)
    assert sum(span["args"]["cycles"] for span in spans) == pytest.approx(sum(s["dur"] for s in spans) * 1000, rel=0.05)


@pytest.mark.parametrize("thread, reason, function, waker", [
    ("waiter", "lock", "take_lock", "holder"),
    ("sleeper", "sleep", "take_nap", "[timer]"),
    ("poller", "pipe", "poll_pipe", "pipe-writer"),
    ("receiver", "network", "read_socket", "sender"),
])
def test_waits_on_arm64(thresh, thread, reason, function, waker):
    row = waits(thresh, "session:waits").longest(thread)
    assert (row["reason"], row["waker"]) == (reason, waker)
    assert function in row["stack"]


def test_a_function_is_traced_on_arm64(thresh):
    assert [trace["calls"] for trace in waits(thresh, "session:waits")["traces"]] == [1]
