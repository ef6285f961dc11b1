"""Bursts: requests down, key size and direction across."""

from collections.abc import Sequence

from ... import units
from ...charts.specs import THROUGHPUT_AXIS, Axis, LineChart
from ...grouping import distinct, group_by
from ...results.findings import Sweep
from ...results.identity import Case, Work
from ...results.labels import LEVEL_HEADINGS, key_size, series_label, work_label
from ...results.model import THROUGHPUT, TIME, Point
from ...results.study import Study
from ..document import Band, Block, Cell, Gallery, Section, Table, concerning, section
from .cells import (absent, byte_rate_notes, lines_of, marked, throughput_text, time_text, trouble,
                    with_differences)
from .latency import distribution_charts, latency_charts

_MOST_COLUMNS = 6


def _is_shown(case: Case) -> bool:
    """A lone client's batches have a section of their own."""
    return not case.work.is_part and (case.work.batch == 1 or case.level > 1)


def _family(work: Work) -> Work:
    return work._replace(operation="", key_bits=0, parameter_set="", payload_bytes=0)


def _column(work: Work) -> Work:
    return work._replace(payload_bytes=0)


def _tables(study: Study, family: Work, cases: Sequence[Case],
            points: dict[Case, Point]) -> list[Table]:
    def cell(case: Case) -> Cell:
        point = points.get(case)
        if point is None:
            return absent(study, case)
        return Cell(marked(time_text(point), point),
                    ", ".join([throughput_text(point), *byte_rate_notes(point)]),
                    trouble(study, point))

    payloads = distinct(case.work.payload_bytes for case in cases)
    by_payload = len(payloads) > 1
    title = work_label(family if by_payload else family._replace(payload_bytes=payloads[0]))
    columns = sorted(distinct(_column(case.work) for case in cases), key=lambda work: work.key_bits)
    by_series = group_by(cases, lambda case: case.series)
    tables = []
    for start in range(0, len(columns), _MOST_COLUMNS):
        shown = columns[start:start + _MOST_COLUMNS]
        bands = [Band(series_label(series), [
            [Cell(units.size(payload) if by_payload else ""), Cell(units.exact(level)),
             *(cell(Case(series, work._replace(payload_bytes=payload), level)) for work in shown)]
            for payload, level in sorted({(case.work.payload_bytes, case.level)
                                          for case in by_series[series]})
        ], (series.source,)) for series in study.results.in_order(by_series)]
        headings = [f"{key_size(work)} {work.operation}".strip() for work in shown]
        tables.append(Table(title, ["Payload", LEVEL_HEADINGS["burst"], *headings], bands,
                            text_columns=2).without_empty_columns())
    return tables


def _concurrency_charts(study: Study, sweeps: Sequence[Sweep]) -> list[LineChart]:
    subtitle = with_differences(study, work_label(sweeps[0].work), sweeps)
    requests = Axis(LEVEL_HEADINGS["burst"], "level")
    return [
        LineChart("Burst time", subtitle, requests, Axis("Time for the whole burst", "time"),
                  lines_of(sweeps, TIME)),
        LineChart("Burst throughput", subtitle, requests, THROUGHPUT_AXIS,
                  lines_of(sweeps, THROUGHPUT)),
    ]


def _gallery(study: Study, works: Sequence[Work]) -> Gallery:
    featured = [study.sweeps[work] for work in works if study.is_featured(work)]
    varied = [sweeps for sweeps in featured if any(len(sweep.by_level) > 1 for sweep in sweeps)]
    return Gallery([
        *(chart for sweeps in varied for chart in _concurrency_charts(study, sweeps)),
        *(chart for work in works if study.limits_of(work)
          for chart in latency_charts(study, study.sweeps[work])),
        *(chart for sweeps in featured for chart in distribution_charts(study, sweeps)),
    ])


def bursts(study: Study) -> Section:
    results = study.results
    points = {point.case: point for point in results.points
              if point.case.work.load == "burst" and not point.is_step and _is_shown(point.case)}
    missing = group_by((absence.case for absence in results.failed + results.skipped
                        if _is_shown(absence.case)), lambda case: _family(case.work))
    blocks: list[Block] = []
    for family, cases in group_by(points, lambda case: _family(case.work)).items():
        blocks += concerning(family, [
            *_tables(study, family, cases + missing.get(family, []), points),
            _gallery(study, distinct(case.work for case in cases))])
    return section("Bursts", "All of a burst's requests are due at the same instant. Each cell "
                   "gives the time until the last is done and then the throughput.", blocks)
