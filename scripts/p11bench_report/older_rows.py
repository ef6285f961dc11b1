"""Checks a row of version 0.1.0 as a run now would, as far as its fields allow.

tests/data/boundary_cases.json holds this to the program's own rule.
"""

from math import sqrt

from .identity import Case
from .model import STORED_PERCENTILES, Record


def check_older_row(case: Case, row: Record) -> None:
    if not row.unfinished_ages.total or not row.figures.get("window_us"):
        return
    if case.work.load == "rate" and _falls_behind(case, row):
        row.steadiness = "falling-behind"
        row.warnings["not-steady"] = "the source served fewer requests than were offered"
    elif case.work.load == "users" and _hides_waiting(case, row):
        row.steadiness = "unsettled"
        row.warnings["not-steady"] = "by Little's law the users waited longer than the row says"
    _include_overdue(row)


def _requests(row: Record) -> float:
    return row.figures["requests"] + row.figures.get("window_errors", 0)


def _falls_behind(case: Case, row: Record) -> bool:
    offered = case.level * row.figures["window_us"] / 1e6
    in_flight = case.level * row.figures.get("latency_min_us", 0) / 1e6
    behind = min(offered - _requests(row), row.unfinished_ages.total - in_flight)
    return behind > 2 + 0.02 * offered + (3 * sqrt(offered) if case.work.arrivals == "poisson"
                                          else 0)


def _hides_waiting(case: Case, row: Record) -> bool:
    mean, longest = (row.figures.get(f"latency_{name}_us", 0) for name in ("mean", "max"))
    ages = [((low + high) / 2, count) for low, high, count in row.unfinished_ages.buckets]
    unaccounted = (case.level * row.figures["window_us"]
                   - _requests(row) * (mean + case.work.think_us))
    chance = 2 * sqrt(sum(count * min(age, longest) ** 2 for age, count in ages))
    return (min(unaccounted, sum(age * count for age, count in ages))
            > max(0.1 * _requests(row) * mean, chance))


def _include_overdue(row: Record) -> None:
    least = {figure: row.latencies.percentile(percent, row.unfinished_ages) or 0
             for percent, figure in STORED_PERCENTILES.items()}
    oldest = row.unfinished_ages.buckets[-1][0]
    least["latency_max_us"] = oldest
    longest = max(oldest, row.figures.get("latency_max_us", 0))
    least = {figure: min(value, longest) for figure, value in least.items()
             if figure in row.figures}
    if not row.steadiness and all(value <= 1.1 * row.figures[figure]
                                  for figure, value in least.items()):
        return
    row.lower_bounds = ["mean"] + [figure.split("_")[1] for figure, value in least.items()
                                   if row.steadiness or value > 1.02 * row.figures[figure]]
    row.figures |= {figure: max(value, row.figures[figure]) for figure, value in least.items()}
    row.warnings["overdue"] = ("requests were unfinished when the window closed, so the latencies "
                               "marked > are lower bounds")
