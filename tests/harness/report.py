"""Questions that tests ask of `thresh report --format json`."""

from pathlib import Path


class Report(dict):
    """The JSON object itself. Keyword arguments select rows by their keys; an image may be given by its base name."""

    def rows(self, **keys: object) -> list[dict]:
        return [row for row in self["rows"] if all(_matches(row, key, value) for key, value in keys.items())]

    def row(self, **keys: object) -> dict:
        rows = self.rows(**keys)
        assert len(rows) == 1, f"{len(rows)} rows have {keys}; the first rows are {self['rows'][:8]}"
        return rows[0]

    def samples(self, event: int = 0, **keys: object) -> int:
        return sum(row["samples"][event] for row in self.rows(**keys))

    def count(self, event: int = 0, **keys: object) -> int:
        return sum(row["counts"][event] for row in self.rows(**keys))

    def shares(self, key: str = "symbol", event: int = 0, **keys: object) -> dict[object, float]:
        """For each value of `key`, its percentage of the selected rows' samples."""
        total = self.samples(event, **keys)
        assert total > 0, f"no samples with {keys}; the first rows are {self['rows'][:8]}"
        shares: dict[object, float] = {}
        for row in self.rows(**keys):
            shares[row[key]] = shares.get(row[key], 0) + 100 * row["samples"][event] / total
        return shares


def _matches(row: dict, key: str, value: object) -> bool:
    if isinstance(value, Path):
        value = str(value)
    return row[key] == value or (key == "image" and Path(row[key]).name == value)


def assert_split(report: Report, prefix: str = "share", **keys: object) -> None:
    """The selected rows divide as tests/workloads/split.c does, within 3 points."""
    shares = report.shares("symbol", **keys)
    for percent in (60, 30, 10):
        assert abs(shares.get(f"{prefix}_{percent}", 0) - percent) <= 3, shares
