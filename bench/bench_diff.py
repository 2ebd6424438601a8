"""How often diff mistakes noise for change, and change for noise."""

from collections.abc import Iterator

from common import Figure
from harness.thresh import Thresh
from harness.workloads import build

COMPARISONS = 20


def bench_diff(thresh: Thresh) -> Iterator[Figure]:
    """20 comparisons of `record --repeat 5` of a program with as many runs of itself, and with runs of a build in
    which one of its three functions does twice the work. Each side is recorded in one go, as a user would."""
    programs = {"a": build("fixed_work.c"), "b": build("fixed_work.c"), "c": build("fixed_work.c", "-DSLOWDOWN=2")}
    alarms = found = blamed = 0
    for number in range(COMPARISONS):
        for side, program in programs.items():
            thresh("record", "-q", "--repeat", 5, "--save", f"{side}{number}-", "--", program, 60)
        same, slower = (thresh.json("diff", f"a{number}-?", f"{side}{number}-?") for side in "bc")
        alarms += any(row["verdict"] != "noise" for row in [same["total"], *same["rows"]])
        verdicts = {row["symbol"]: row["verdict"] for row in slower["rows"]}
        found += verdicts["changed"] == "up"
        blamed += verdicts["steady_one"] != "noise" or verdicts["steady_two"] != "noise"
    yield Figure("comparisons with itself that show any change", alarms, at_most=3)
    yield Figure("comparisons that find the slower function", found)
    yield Figure("comparisons that also blame a neighbour", blamed)
