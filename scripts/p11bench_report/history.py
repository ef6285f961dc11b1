"""Results files as one set-up over time: each figure's readings, and how it has moved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from statistics import fmean, geometric_mean
from typing import NamedTuple

from . import units
from .creep import Course, Trend, trends
from .grouping import distinct, group_by
from .identity import Run, Series, Setup, Source, Work
from .inputs import InputError
from .intervals import Estimate
from .labels import level_label, setup_label
from .limits import Limit
from .model import THROUGHPUT, Point
from .precision import earned_digits
from .ratios import is_paced
from .setups import SetupChange, setup_changes
from .study import Study

LATENCY = "latency_p90_us"
_FALSE_ALARMS = 0.05  # For all the figures together.


class Subject(NamedTuple):
    """One figure of one case. With no work, it stands for all the cases of its source."""

    source: str
    figure: str
    setup: Setup = Setup()
    work: Work | None = None
    level: float | Limit = 0  # A limit stands for the capacity that a search found at it.


class Reading(NamedTuple):
    run: Run
    date: datetime
    value: float
    text: str


@dataclass(eq=False)
class Track:
    subject: Subject
    series: Series  # As in the first run, which gives it its colour.
    readings: list[Reading]
    trend: Trend = field(default=Trend(Course.TOO_FEW_RUNS, Estimate(1)))

    @property
    def counted(self) -> list[Reading]:
        """Those that the trend is of."""
        return self.readings[self.trend.since:]

    @property
    def source_label(self) -> str:
        return ", ".join(filter(None, [self.subject.source, setup_label(self.subject.setup)]))

    @property
    def figure_label(self) -> str:
        if isinstance(self.subject.level, Limit):
            return "capacity"
        return "throughput" if self.subject.figure == THROUGHPUT else "p90 latency"

    @property
    def load_label(self) -> str:
        _, _, _, work, level = self.subject
        if work is None:
            return ""
        return str(level) if isinstance(level, Limit) else level_label(work.load, level)

    @property
    def slowdown(self) -> float:
        change = self.trend.ratio.value - 1
        return -change if self.subject.figure == THROUGHPUT else change


def date_of(run: Run) -> datetime:
    text = run.context.get("date", "")
    try:
        # Python 3.10 does not take the Z.
        date = datetime.fromisoformat(text.replace("Z", "+00:00"))
        return date.replace(tzinfo=date.tzinfo or timezone.utc).astimezone(timezone.utc)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{run.path}: --trend needs context.date, such as "
                         f"2026-12-29T02:00:00+00:00, and it is '{text}'") from error


def _figures(point: Point) -> list[str]:
    """As in the gate, a mix has the whole's throughput and each part's latency."""
    work = point.case.work
    return [figure for figure, applies in ((THROUGHPUT, not work.is_part and not is_paced(point)),
                                           (LATENCY, work.is_part or not work.mix))
            if applies and all(point.samples(figure) or [0])]


def _case_of(subject: Subject) -> object:
    return subject.source, subject.setup, subject.work, subject.level


class History:
    def __init__(self, study: Study, threshold: float) -> None:
        self.study, self.threshold = study, threshold
        self.dates = {run: date_of(run) for run in study.results.runs}
        self.runs = sorted(self.dates, key=self.dates.__getitem__)
        self.left_out: list[Point] = []  # The client may have set their figures.
        self._sources = group_by((source for run in self.runs for source in run.sources),
                                 lambda source: source.name)
        lost = self._lost()
        readings = group_by(sorted(self._readings(), key=lambda each: each[1].date),
                            lambda each: each[0])
        self.tracks = [self._track(subject, [reading for _, reading in own])
                       for subject, own in readings.items()
                       if len(own) > 1 or _case_of(subject) in lost]
        if not self.tracks:
            raise InputError("--trend needs a case that was measured in two files or more, under "
                             "one source name and on a client that was neither busy nor paused")
        self.overall = self._overall()
        for tracks in filter(None, (self.tracks, self.overall)):
            self._judge(tracks, _FALSE_ALARMS / len(tracks) / (2 if self.overall else 1))
        for track in self.tracks:
            if _case_of(track.subject) in lost and self.has_ended(track):
                track.trend = track.trend._replace(course=Course.FAILING)

    @property
    def flagged(self) -> list[Track]:
        """The worst first."""
        return sorted((track for track in self.overall + self.tracks
                       if track.trend.course.is_flagged), key=lambda track: -track.slowdown)

    def setup_changes(self) -> list[tuple[Source, SetupChange]]:
        """Each with the source as it was after the change."""
        return [(after, change) for own in self._sources.values()
                for before, after in zip(own, own[1:]) for change in setup_changes(before, after)]

    def has_ended(self, track: Track) -> bool:
        """True if its source's latest run has no reading of it."""
        return track.readings[-1].run is not self._sources[track.subject.source][-1].run

    def _lost(self) -> set[object]:
        """The cases and capacities that the latest run of their source tried, and did not get."""
        results, latest = self.study.results, [own[-1] for own in self._sources.values()]
        tried: list[tuple[Series, Work | None, float | Limit]] = [
            *(absence.case for absence in results.failed + results.skipped),
            *((each.series, each.work, each.limit) for each in self.study.capacities
              if each.throughput is None and not each.is_lower_bound)]
        return {(series.source.name, series.setup, work, level) for series, work, level in tried
                if series.source in latest}

    def _track(self, subject: Subject, readings: list[Reading]) -> Track:
        first = next(each for each in self.study.results.sources if each.name == subject.source)
        return Track(subject, Series(first, subject.setup), readings)

    def _readings(self) -> Iterator[tuple[Subject, Reading]]:
        for point in self.study.results.points:
            (source, setup), work, level = point.case
            if point.rows[0].search or self.study.wrong_bytes.spoil(source, work):
                continue
            if point.disturbance or point.was_held:
                self.left_out.append(point)
                continue
            for figure in _figures(point):
                value = fmean(point.samples(figure))
                unit = units.rate if figure == THROUGHPUT else units.duration
                yield Subject(source.name, figure, setup, work, level), Reading(
                    point.run, self.dates[point.run], value,
                    "over " * point.is_lower_bound(figure) + unit(value, earned_digits(point)))
        for each in self.study.capacities:
            if each.searched and each.throughput and not each.is_lower_bound:
                source, setup = each.series
                yield Subject(source.name, THROUGHPUT, setup, each.work, each.limit), Reading(
                    source.run, self.dates[source.run], each.throughput,
                    units.rate(units.rounded_down(each.throughput)))

    def _overall(self) -> list[Track]:
        """The mean of a source's cases shows a creep that is lost in the scatter of each."""
        found = []
        for name, own in group_by(self.tracks, lambda track: track.subject.source).items():
            figure = THROUGHPUT if THROUGHPUT in {each.subject.figure for each in own} else LATENCY
            alike = max(_alike([each for each in own if each.subject.figure == figure]),
                        key=lambda tracks: len(tracks) * len(tracks[0].readings))
            if len(alike) > 1 and len(alike[0].readings) > 1:
                means = [geometric_mean(track.readings[index].value / track.readings[0].value
                                        for track in alike)
                         for index in range(len(alike[0].readings))]
                found.append(self._track(Subject(name, figure), [
                    reading._replace(value=mean, text=f"{mean - 1:+.1%}")
                    for reading, mean in zip(alike[0].readings, means)]))
        return found

    def _judge(self, tracks: Sequence[Track], chance: float) -> None:
        for alike in _alike(tracks):
            found = trends([[reading.value for reading in track.readings] for track in alike],
                           alike[0].subject.figure == THROUGHPUT, self.threshold, chance)
            for track, trend in zip(alike, found):
                track.trend = trend


def _alike(tracks: Sequence[Track]) -> list[list[Track]]:
    """Those of one source and figure, in the same runs."""
    return list(group_by(tracks, lambda track: (
        track.subject[:2], tuple(distinct(each.run for each in track.readings)))).values())
