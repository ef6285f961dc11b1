"""Load tests made elsewhere, drawn beside ours."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from math import ceil

from ...charts.specs import Line, LineChart
from ...grouping import distinct, group_by
from ...references.load_tests import judge_load, load_test_capacity, share_of_load
from ...references.model import LoadPoint, LoadTest
from ...results.identity import Series
from ...results.labels import work_label
from ...results.limits import Limit, percentile_name
from ...results.study import Study
from ...units import counted, duration, exact, listed, rate
from ..document import Band, Block, Cell, Gallery, Paragraph, Section, Table, section
from .cells import ABSENT
from .latency import DEFAULT_PERCENT, latency_chart, sweep_lines

_MOST_SERIES = 5
_MOST_FILES_NAMED = 3


def _origin(tests: Sequence[LoadTest]) -> str:
    names = distinct(test.source.run.file_name for test in tests)
    return (listed(names) if len(names) <= _MOST_FILES_NAMED
            else f"{len(names)} files of {tests[0].tool}'s")


def _percent_to_show(test: LoadTest, limit: Limit | None) -> Fraction | None:
    """The limit's, or else the nearest above it, which can still prove it met."""
    wanted, given = limit.percent if limit else DEFAULT_PERCENT, test.percents
    if wanted in given or not given:
        return wanted
    if None in given:
        return None
    return next((percent for percent in given if percent and percent > wanted), given[-1])


def _line(test: LoadTest, percent: Fraction | None, limit: Limit | None) -> Line:
    points = [(point.throughput, latency) for point in test.points
              if (latency := point.latency_us(percent)) is not None]
    best = load_test_capacity(test, limit).throughput if limit else None
    # A curve below the limit's line would otherwise look like a pass.
    has_losses = any(point.errors or point.dropped for point in test.points)
    return Line(Series(test.source), test.source.label + (", with failures" if has_losses else ""),
                points, ringed=min((point for point in points if point[0] == best), default=None))


def _charts(study: Study, tests: Sequence[LoadTest], percent: Fraction | None,
            limit: Limit | None) -> list[LineChart]:
    """`tests` are of one table or tool."""
    lines = [line for test in tests if (line := _line(test, percent, limit)).points]
    if not lines:
        return []
    origin = _origin(tests)
    ours = percent or (limit.percent if limit else DEFAULT_PERCENT)
    beside = {work_label(work): own for work, sweeps in study.sweeps.items()
              if work.load != "burst" and study.is_featured(work)
              and (own := sweep_lines(study, sweeps, ours, limit))}
    assumed = "" if percent else f", its latency taken to be {percentile_name(ours)}"
    per_chart = ceil(len(lines) / ceil(len(lines) / _MOST_SERIES))
    charts = []
    for start in range(0, len(lines), per_chart):
        theirs = lines[start:start + per_chart]
        charts += [latency_chart(f"{subject}, beside {origin}{assumed}", own + theirs, ours, limit)
                   for subject, own in beside.items()]
        if not beside:
            charts.append(latency_chart(origin + (assumed if limit else ""), theirs,
                                        ours if limit else percent, limit))
    return charts


def _gallery(study: Study, tests: Sequence[LoadTest]) -> Gallery:
    limits: Sequence[Limit | None] = [each for each in study.results.limits
                                      if each.is_set] or [None]
    # A limit is drawn only across a chart of its own percentile.
    drawn = group_by(((test, _percent_to_show(test, limit), limit)
                      for limit in limits for test in tests),
                     lambda each: (each[1], each[2] if each[2]
                                   and each[1] in (None, each[2].percent) else None))
    return Gallery([
        chart for (percent, limit), own in drawn.items()
        for chart in _charts(study, [test for test in tests
                                     if any(test is each[0] for each in own)], percent, limit)])


def _latency(point: LoadPoint, percent: Fraction | None) -> Cell:
    latency = point.latency_us(percent)
    if latency is None:
        return ABSENT
    own = [each for each in point.quantiles if each.percent == percent]
    is_mixed = point.errors and not any(each.of_successes for each in own)
    return Cell(duration(latency, exact) if own[0].rounding_us else duration(latency),
                "may include failures" if is_mixed else "")


def _lost(point: LoadPoint, per_second: float, where: str = "") -> Cell:
    if not per_second:
        return Cell()
    return Cell(share_of_load(point, per_second), rate(per_second) + where, tone="bad")


def _series_table(tests: Sequence[LoadTest], percent: Fraction | None) -> Table:
    """A table may hold many series of many loads, so each series gets one row."""
    def row(test: LoadTest) -> list[Cell]:
        peak = max(test.points, key=lambda point: point.throughput)
        worst = max(test.points, key=lambda point: point.errors / (point.offered or 1))
        users = distinct(exact(test.points[end].users or 0) for end in (0, -1))
        return [Cell(test.source.label, about=(test.source,)), Cell(" to ".join(users)),
                _latency(test.points[0], percent),
                Cell(rate(peak.throughput), counted(peak.users or 0, "user")),
                _latency(peak, percent),
                _lost(worst, worst.errors, f" at {counted(worst.users or 0, 'user')}")]

    latency = percentile_name(percent) if percent else "Latency"
    return Table(_origin(tests),
                 ["Series", "Users", f"{latency} with fewest users", "Peak throughput",
                  f"{latency} at the peak", "Most failed"],
                 [Band("", [row(test) for test in tests])]).without_empty_columns()


def _verdict(test: LoadTest, point: LoadPoint, limit: Limit) -> Cell:
    outcome, reason = judge_load(test, point, limit)
    if outcome == "met":
        return Cell("met", tone="good")
    if outcome == "unknown":
        return Cell("not judged", reason, tone="warn")
    return Cell("not met", reason or "too slow", tone="bad")


def _loads_table(tests: Sequence[LoadTest], limits: Sequence[Limit]) -> Table:
    """A tool's file is one load, and gets a row of its own."""
    wanted: list[Limit | None] = [*limits] or [None]
    percents = sorted({percent for test in tests for limit in wanted
                       if (percent := _percent_to_show(test, limit))} | {Fraction(50)})

    def row(test: LoadTest, point: LoadPoint) -> list[Cell]:
        users = " to ".join(exact(count) for count in (point.fewest_users, point.users)
                            if count is not None)
        return [Cell(test.source.label, about=(test.source,)), Cell(users),
                Cell(rate(point.throughput), caution="checks failed" if point.suspect else ""),
                _lost(point, point.errors) if point.errors else Cell("none"),
                _lost(point, point.dropped), *(_latency(point, percent) for percent in percents),
                *(_verdict(test, point, limit) for limit in limits)]

    return Table(_origin(tests),
                 ["Series", "Users", "Throughput", "Failed", "Never sent",
                  *map(percentile_name, percents), *map(str, limits)],
                 [Band("", [row(test, point) for test in tests for point in test.points])]
                 ).without_empty_columns()


def elsewhere(study: Study) -> Section:
    blocks: list[Block] = []
    limits = [limit for limit in study.results.limits if limit.is_set]
    groups = group_by(study.results.load_tests, lambda test: test.tool or test.source.run)
    if groups and not limits:
        blocks.append(Paragraph("No limit was given, so no capacity is worked out: add one with "
                                "--slo, as in --slo=p90:250ms.", "warn"))
    for tests in groups.values():
        if tests[0].tool:
            blocks.append(_loads_table(tests, limits))
        else:
            first = limits[0] if limits else None
            by_percent = group_by(tests, lambda test: _percent_to_show(test, first))
            blocks += [_series_table(own, percent) for percent, own in by_percent.items()]
        blocks.append(_gallery(study, tests))
    return section(
        "Load tests made elsewhere",
        "These figures are their authors'; p11bench did not measure or verify them. Throughput "
        "counts successes only, and failed requests count as misses. If a service stops far "
        "short of the key source behind it under a like load, the service is the bottleneck. If "
        "the two are close, the key source is.", blocks)
