"""What the answers share, so that each thing is put the same way in all of them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from .. import units
from ..charts import Axis, Chart, Dot, DotChart
from ..document import Answer
from ..grouping import Item, distinct
from ..identity import Series, Work
from ..labels import LOAD_NAMES, level_label, series_label, setup_label, work_label
from ..limits import Limit
from ..study import Study

_MOST_ROWS, _MOST_DOTS = 16, 32


class Reply(NamedTuple):
    """To one question: an answer for each source that it concerns, and the chart that shows it."""

    answers: list[Answer]
    chart: Chart | None = None


class Names:
    """Names each work and series with no more than it takes to tell it from the others."""

    def __init__(self, study: Study) -> None:
        works = [work for work in distinct([*study.sweeps, *study.capacities_by_work, *(
            window.case.work for window in study.windows)]) if work and not work.is_part]
        self._series = Counter(source for source, _ in distinct(
            (point.case.series.source, series_label(point.case.series))
            for point in study.results.points + study.results.partial))
        self._names: dict[Work, str] = {}
        for spell in (self._briefly, work_label, self._with_load):
            counts = Counter(map(spell, works))
            self._names = {work: spell(work) for work in works
                           if counts[spell(work)] == 1} | self._names

    @staticmethod
    def _briefly(work: Work) -> str:
        if work.mix:
            return "the mixed traffic"
        return work_label(work._replace(payload_bytes=0, aad_bytes=0, arrivals="",
                                        most_in_flight=0))

    @staticmethod
    def _with_load(work: Work) -> str:
        return f"{work_label(work)}, {LOAD_NAMES[work.load]}"

    def who(self, series: Series) -> str:
        """With its set-up only if its source ran in several."""
        setup = setup_label(series.setup) if self._series[series.source] > 1 else ""
        return series.source.label + (f" ({setup})" if setup else "")

    def row(self, work: Work) -> str:
        return self._names.get(work) or work_label(work)

    def task(self, work: Work) -> str:
        """For a sentence, which the label's commas would break up."""
        head, *rest = self.row(work).split(", ")
        if work.workload and head.startswith(f"{work.workload}: "):
            head, rest = head.removeprefix(f"{work.workload}: "), [*rest, work.workload]
        return head + (f" ({', '.join(rest)})" if rest else "")


def kinds(count: int, total: int, noun: str = "kinds of request") -> str:
    """Ends a headline, as in " for 3 of 4 kinds of request". Empty if there is only one."""
    if total == 1:
        return ""
    share = f"{count} of {total}" if count < total else "both" if total == 2 else f"all {total}"
    return f" for {share} {noun}"


def within(limit: Limit, work: Work | None = None) -> str:
    if not limit.is_set:
        return "at any latency"
    whose = "each part's requests" if work and work.mix else "requests"
    return (f"with {float(limit.percent):.12g}% of {whose} done within "
            f"{units.exact_duration(limit.latency_us)}")


def request_at(load: str, level: float) -> str:
    """What a time at that load is the time of."""
    if load != "rate" and level == 1:
        return "a single request"
    if load == "burst":
        return f"a {level_label(load, level)}"
    return f"a request at {level_label(load, level)}"


def sentence(text: str) -> str:
    """For one that starts with our own words, and not with a source's name."""
    return text[:1].upper() + text[1:]


def ends(ranked: Sequence[Item]) -> list[Item]:
    """The first and the last."""
    return [*ranked[:1], *ranked[1:][-1:]]


def bounds_legend(dots: Sequence[Dot]) -> str:
    return " ".join(text for text, applies in (
        ("Each dot is the most that was carried.", True),
        ("The true capacity lies within its bar.", any(dot.interval for dot in dots)),
        ("An arrow means that it may be more.", any(dot.is_lower_bound for dot in dots)),
    ) if applies)


def dot_chart(title: str, subtitle: str, axis: Axis, dots: Iterable[Dot],
              rule: tuple[float, str] | None = None) -> DotChart | None:
    """Small enough for the first screen: of too many rows, an even choice with both ends."""
    chart = DotChart(title, subtitle, axis, list(dots), rule, is_narrow=True)
    rows = distinct(dot.row for dot in chart.dots)
    if not rows:
        return None
    most = max(2, min(_MOST_ROWS, _MOST_DOTS * len(rows) // len(chart.dots)))
    if len(rows) <= most:
        return chart
    kept = {rows[round(index * (len(rows) - 1) / (most - 1))] for index in range(most)}
    return replace(chart, dots=[dot for dot in chart.dots if dot.row in kept],
                   subtitle=f"{subtitle} These are {most} of the {len(rows)} rows.")
