"""True totals when events take turns on the counters, when a CPU arrives late, and on idle CPUs."""

import pytest

PROGRAMS = {"retire": ["retire.c"]}


@pytest.mark.parametrize("session", ["machine", "command"])
def test_multiplexed_events_are_scaled_and_said_to_be(thresh, session):
    report = thresh.report(f"session:{session}")
    assert report.count(0, image="retire") == pytest.approx(200e6, rel=0.15)
    for event in range(1, 12):
        assert report.samples(event, image="retire") < 0.8 * 8 * 200e6 / 1.5e6
        assert report.count(event, image="retire") == pytest.approx(8 * 200e6, rel=0.1)
    assert any("scaled" in warning for warning in report["warnings"])


def test_events_that_fit_are_not_scaled(thresh):
    report = thresh.report("session:fitting")
    cycles = report.count(1, image="retire")
    assert cycles == report.samples(1, image="retire") * 1000003 == pytest.approx(8e8, rel=0.02)


@pytest.mark.parametrize("session", ["arrived", "arrived-ctl"])
def test_a_cpu_that_was_offline_at_the_start_is_sampled(thresh, session):
    report = thresh.report(f"session:{session}", "--by", "image,cpu")
    assert report.count(image="retire", cpu=1) == pytest.approx(8 * 50e6, rel=0.05)


def test_a_kernel_thread_has_its_name(thresh):
    assert any(row["thread"] == "cpuhp/1" for row in thresh.report("session:hotplug", "--by", "thread").rows())


def test_idle_cpus_are_sampled_throughout_at_the_threshold_given(thresh):
    report = thresh.report("session:idle", "--by", "cpu", "--include-idle")
    assert not report["events"][0]["throttled"]
    for cpu in (0, 1):
        assert report.count(cpu=cpu) == report.samples(cpu=cpu) * 1000003 >= 0.9 * 6e9
    event = report["events"][0]
    assert report.count() + event["unsampled"] >= 0.99 * 2 * 6e9
