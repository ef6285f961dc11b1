"""Load tests made elsewhere, drawn beside ours."""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil

from ..charts import Line, LineChart
from ..document import Band, Block, Cell, Gallery, Paragraph, Section, Table, section
from ..grouping import group_by
from ..identity import Series
from ..labels import work_label
from ..limits import Limit, percentile_name
from ..load_tests import load_test_capacity
from ..reference_model import LoadTest
from ..study import Study
from ..units import duration, exact, rate
from .cells import ABSENT
from .latency import DEFAULT_PERCENT, latency_chart, sweep_lines

_MOST_SERIES = 5


def _load_test_line(test: LoadTest, limit: Limit | None) -> Line:
    points = [(point.throughput, point.latency_us) for point in test.points]
    best = load_test_capacity(test, limit).throughput if limit else None
    return Line(Series(test.source), test.source.label, points,
                ringed=min((point for point in points if point[0] == best), default=None))


def _charts(study: Study, tests: Sequence[LoadTest], percent: Fraction | None,
            limit: Limit | None) -> list[LineChart]:
    """`tests` are of one file and percentile."""
    origin = tests[0].source.run.file_name
    ours = percent or (limit.percent if limit else DEFAULT_PERCENT)
    beside = {work_label(work): lines for work, sweeps in study.sweeps.items()
              if work.load != "burst" and study.is_featured(work)
              and (lines := sweep_lines(study, sweeps, ours, limit))}
    assumed = "" if percent else f", its latency taken to be {percentile_name(ours)}"
    per_chart = ceil(len(tests) / ceil(len(tests) / _MOST_SERIES))
    charts = []
    for start in range(0, len(tests), per_chart):
        theirs = [_load_test_line(test, limit) for test in tests[start:start + per_chart]]
        charts += [latency_chart(f"{subject}, beside {origin}{assumed}", own + theirs, ours, limit)
                   for subject, own in beside.items()]
        if not beside:
            charts.append(latency_chart(origin + (assumed if limit else ""), theirs,
                                        ours if limit else percent, limit))
    return charts


def _table(tests: Sequence[LoadTest], percent: Fraction | None) -> Table:
    def row(test: LoadTest) -> list[Cell]:
        peak = max(test.points, key=lambda point: point.throughput)
        lightest = test.points[0]
        return [Cell(test.source.label),
                Cell(f"{exact(lightest.users)} to {exact(test.points[-1].users)}")
                if len(test.points) > 1 else Cell(exact(lightest.users)),
                Cell(duration(lightest.latency_us)) if lightest.throughput else ABSENT,
                Cell(rate(peak.throughput), f"{exact(peak.users)} users"),
                Cell(duration(peak.latency_us))]

    latency = percentile_name(percent) if percent else "Latency"
    return Table(tests[0].source.run.file_name,
                 ["Series", "Users", f"{latency} with fewest users", "Peak throughput",
                  f"{latency} at the peak"], [Band("", [row(test) for test in tests])])


def elsewhere(study: Study) -> Section:
    blocks: list[Block] = []
    groups = group_by(study.results.load_tests, lambda test: (test.source.run, test.percent))
    if groups and not study.limits:
        blocks.append(Paragraph("No limit was given, so no capacity is worked out: add one with "
                                "--slo, as in --slo=p90:250ms.", "warn"))
    for (_, percent), tests in groups.items():
        limits: Sequence[Limit | None] = [limit for limit in study.limits
                                          if percent in (None, limit.percent)]
        blocks += [_table(tests, percent),
                   Gallery([chart for limit in limits or [None]
                            for chart in _charts(study, tests, percent, limit)])]
    return section(
        "Load tests made elsewhere",
        "These figures are their authors'; p11bench did not measure or verify them. If a service "
        "stops far short of the key source behind it under a like load, the service is the "
        "bottleneck. If the two are close, the key source is.", blocks)
