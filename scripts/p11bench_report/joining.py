"""Makes one source of a device whose cases are spread over several files."""

from collections.abc import Sequence

from .grouping import group_by
from .identity import Setup, Source, Work
from .model import Results
from .results_file import read_results

_Cases = set[tuple[Setup, Work, float | None]]


def _device(source: Source) -> object:
    """What must be the same in two files for a source of one name to be one thing."""
    details = source.details
    ignored = ["slot_description"] if source.in_process else ["slot_description", "spec"]
    if source.kind == "softhsm" or details.get("high_availability") == "yes":
        ignored.append("serial")
    return ({key: value for key, value in details.items() if key not in ignored},
            source.run.machine, source.run.context.get("ranks", "1"),
            source.run.context.get("dry_run"))


def _cases(results: Results, source: Source) -> _Cases:
    """A level of None stands for the sweep as a whole."""
    tried = [*(point.case for point in results.points + results.partial),
             *(absence.case for absence in results.failed)]
    return {(series.setup, work, each) for series, work, level in tried
            if series.source is source for each in (level, None)}


def _adds_to(earlier: Sequence[Results], known: Source, part: Results, source: Source) -> bool:
    """A case that was measured twice is a comparison, and a stored capacity is of one file."""
    shared = _cases(part, source) & set().union(*(_cases(each, known) for each in earlier))
    judged = {(capacity.series.setup, capacity.work) for each in (*earlier, part)
              for capacity in each.capacities if capacity.series.source in (known, source)}
    return _device(known) == _device(source) and all(
        level is None and (setup, work) not in judged for setup, work, level in shared)


def joined(parts: Sequence[Results]) -> list[Results]:
    """`parts` has one for each file. Those that continue an earlier source are read again."""
    found: list[Results] = []
    for part in parts:
        continued = [known for source in part.sources if (known := next(
            (known for each in found for known in each.sources
             if known.name == source.name and _adds_to(found, known, part, source)), None))]
        found.append(read_results(part.runs[0].path, continued) if continued else part)
    _forget_peaks_of_spread_sweeps(found)
    measured = {point.case for part in found for point in part.points}
    for part in found:
        part.skipped = [absence for absence in part.skipped if absence.case not in measured]
    return found


def _forget_peaks_of_spread_sweeps(parts: Sequence[Results]) -> None:
    """Each file's peak is the best of only its own loads."""
    sweeps = group_by((point for part in parts for point in part.points),
                      lambda point: (point.case.series, point.case.work))
    spread = {work for (_, work), points in sweeps.items()
              if len({point.run for point in points}) > 1}
    for part in parts:
        part.peak_runs = [point for point in part.peak_runs if point.case.work not in spread]
        part.ratios = {key: ratio for key, ratio in part.ratios.items() if key[1] not in spread}
