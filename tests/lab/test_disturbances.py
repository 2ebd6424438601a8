"""True numbers through CPU hotplug and throttling. The workload's instructions take 8 cycles each."""

import pytest

PROGRAMS = {"retire": ["retire.c"]}


def test_sampling_resumes_on_a_cpu_that_returned(thresh):
    report = thresh.report("session:returned", "--by", "image,cpu")
    assert report.count(image="retire", cpu=1) == pytest.approx(8 * 100e6, rel=0.1)


def test_the_total_stays_true_under_a_low_sample_rate(thresh):
    report = thresh.report("session:raised")
    assert report.samples(image="retire") < 8 * 400e6 / 100003 / 2
    assert report.count(image="retire") == pytest.approx(8 * 400e6, rel=0.1)
    assert any("threshold" in warning for warning in report["warnings"])


def test_a_fixed_threshold_is_kept_and_its_ratios_are_called_unreliable(thresh):
    report = thresh.report("session:fixed", "--ratio", "CPU_CYCLES/INST_RETIRED")
    assert report["events"][0]["throttled"]
    assert any("unreliable" in warning for warning in report["warnings"])
