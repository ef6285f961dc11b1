"""How fast is a source, where there is neither a limit nor another source to hold it against?"""

from collections.abc import Sequence

from .. import units
from ..charts import THROUGHPUT_AXIS, Axis, Dot
from ..document import Answer
from ..grouping import group_by
from ..labels import level_label
from ..model import TIME, Point, Sweep
from ..precision import earned_digits
from ..ratios import is_paced, peak_of
from ..sections.summary import peak_dot
from ..study import Study
from .wording import Names, Reply, dot_chart, ends, request_at, sentence


def _items(sweep: Sweep) -> float:
    """A second. By requests alone, a batch would look slower than a single item."""
    return peak_of(sweep).throughput * sweep.work.batch


def _served(point: Point) -> str:
    return units.requests_a_second(point.throughput, earned_digits(point))


def _detail(names: Names, sweep: Sweep) -> str:
    peak, lightest, load = peak_of(sweep), next(iter(sweep.by_level.values())), sweep.work.load
    return (f"For {names.task(sweep.work)}, it served {_served(peak)} at "
            f"{'a ' if load == 'burst' else ''}{level_label(load, peak.case.level)}"
            + (f", which is {earned_digits(peak)(_items(sweep))} items"
               if sweep.work.batch > 1 else "")
            + f". {sentence(request_at(load, lightest.case.level))} took "
            f"{'over ' if lightest.is_lower_bound(TIME) else ''}"
            f"{units.duration(lightest.time_us, earned_digits(lightest))} on average.")


def _answer(study: Study, names: Names, own: Sequence[Sweep]) -> Answer:
    if batched := [sweep for sweep in own if sweep.work.batch > 1]:
        # One task at several sizes of batch, or another algorithm's speed would pass for theirs.
        task = max(batched, key=_items).work._replace(batch=1)
        own = [sweep for sweep in own if sweep.work._replace(batch=1) == task]
    shown = ends(sorted(own, key=_items))
    name, served = names.who(own[0].series), [_served(peak_of(sweep)) for sweep in shown]
    details = [_detail(names, sweep) for sweep in shown]
    was_cut_short = any(point.case.series == own[0].series for point in study.results.partial)
    if any(is_paced(peak_of(sweep)) for sweep in shown) and not was_cut_short:
        details.append("The load set the pace, so it may be able to serve more.")
    if own[0].series.source.is_reference:
        name += ", as measured elsewhere,"
    if batched:
        return Answer(f"{name} served " + ", and ".join(
            f"{earned_digits(peak_of(sweep))(_items(sweep))} items a second "
            + (f"in batches of {units.exact(sweep.work.batch)}" if sweep.work.batch > 1
               else "with one in each request") for sweep in reversed(shown)) + ".", details)
    if len(set(served)) == 1:
        return Answer(f"{name} served {served[0]} at its best load.", details)
    return Answer(f"{name} served from {served[0].partition(' request')[0]} to {served[1]}, "
                  "depending on the kind of request.", details)


def _in_items(dot: Dot, sweep: Sweep) -> Dot:
    batch = sweep.work.batch
    return dot._replace(
        value=_items(sweep), text=units.rate(_items(sweep), earned_digits(peak_of(sweep))),
        interval=dot.interval and (batch * dot.interval[0], batch * dot.interval[1]))


def peaks(study: Study, names: Names, sweeps: Sequence[Sweep]) -> Reply:
    sweeps = sorted(sweeps, key=_items, reverse=True)
    dots = [peak_dot(sweep, names.row(sweep.work)) for sweep in sweeps]
    axis = THROUGHPUT_AXIS
    if any(sweep.work.batch > 1 for sweep in sweeps):
        axis = Axis("Throughput (items/s)", "rate")
        dots = [_in_items(dot, sweep) for dot, sweep in zip(dots, sweeps)]
    by_series = group_by(sweeps, lambda sweep: sweep.series)
    return Reply(
        [_answer(study, names, by_series[series])
         for series in study.results.in_order(by_series)],
        dot_chart("Peak throughput", "Each bar is a 95% interval." if any(
            dot.interval for dot in dots) else "These figures have no interval.",
            axis, dots))
