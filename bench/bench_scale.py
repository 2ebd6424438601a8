"""How a session and its recorder grow: with the machine, with time, and with the processes that come and go."""

import shutil
from collections.abc import Iterator

from common import Figure, cost, medians, peak_mib, tree_bytes, tree_disk_bytes
from harness.paths import BUILD
from harness.thresh import Thresh
from harness.workloads import build
from loads import CPUS, busy_machine

FEED = BUILD / "bench/feed_records"
SAMPLES = 100_000_000
PROCESSES = 100_000


def bench_scale(thresh: Thresh) -> Iterator[Figure]:
    """100 million generated samples through the decoder, the pipeline and the writer, with 1,024 descriptors: 256 CPUs,
    2,000 images and 20,000 pairs of them, with 4,096 places in each image. One run; the reports are medians.
    """
    session = thresh.dir / "samples/current"
    feeding = cost(thresh, ["prlimit", "--nofile=1024", FEED, thresh.dir, "machine", SAMPLES])
    report = thresh.report()

    yield Figure("samples reported", report.samples(), at_least=SAMPLES, at_most=SAMPLES)
    yield Figure("images", len(report.rows()), at_least=2000)
    yield Figure("sample files", len(list(session.glob("*/cpu*.samples"))), at_least=20_000)
    yield Figure("peak memory while collecting", feeding.peak_mib, "MiB", at_most=512)
    yield Figure("CPU a sample, generating it included", 1e9 * feeding.cpu / SAMPLES, "ns")
    yield Figure("session bytes a sample", tree_bytes(session) / SAMPLES)
    yield Figure("disk blocks", tree_disk_bytes(session) / 2**20, "MiB")
    by_image, one_image = medians(
        lambda: cost(thresh, ["prlimit", "--nofile=1024", thresh.program, "report"]).wall,
        lambda: cost(thresh, [thresh.program, "report", "--by=address", "/generated/program7/image3"]).wall)
    yield Figure("report by image", by_image, "s", at_most=2)
    yield Figure("report of one image by address", one_image, "s")


def session_bytes(thresh: Thresh, *target: object) -> int:
    thresh("record", "--quiet", "--save", "grown", *target, timeout=None)
    size = tree_bytes(thresh.dir / "samples/grown")
    shutil.rmtree(thresh.dir / "samples/grown")
    return size


def bench_growth(thresh: Thresh) -> Iterator[Figure]:
    """The bytes of a session at the default rate, and of one ten times as long: three hot loops for 3 s and 30 s, and
    the whole machine, with gcc on each CPU, for 12 s and 120 s. One run each.
    """
    short, long = (session_bytes(thresh, "--", build("split.c"), seconds) for seconds in (3, 30))
    yield Figure("hot loops, the longer session", long, "bytes")
    yield Figure("hot loops, growth", long / short, "times", at_most=2)

    with busy_machine(thresh, with_xz=False):
        short, long = (session_bytes(thresh, "-a", "--", "sleep", seconds) for seconds in (12, 120))
    yield Figure("compiler, the longer session", long, "bytes")
    yield Figure("compiler, growth", long / short, "times", at_most=5)


def bench_churn(thresh: Thresh) -> Iterator[Figure]:
    """The daemon's peak memory while /bin/true runs 100,000 times, and that of a million generated processes."""
    daemon = thresh.json("ctl", "--start", "--status")["pid"]
    peaks = []
    for _ in range(10):
        thresh.run(["sh", "-c", f"seq {PROCESSES // 10} | xargs -n1 -P{CPUS} /bin/true"], timeout=None)
        peaks.append(peak_mib(daemon))
    thresh("ctl", "--shutdown")
    yield Figure("daemon's peak after 30,000 processes", peaks[2], "MiB")
    yield Figure("daemon's peak after 100,000", peaks[-1], "MiB", at_most=1.1 * peaks[2])
    yield Figure("session", tree_bytes(thresh.dir / "samples/current"), "bytes")

    peaks = [int(line) / 1024 for line in thresh.run([FEED, thresh.scratch / "fed", "processes", "1M"]).stdout.split()]
    yield Figure("peak after 100,000 generated processes", peaks[0], "MiB")
    yield Figure("peak after a million", peaks[-1], "MiB", at_most=1.1 * peaks[0])
