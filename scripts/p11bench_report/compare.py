"""The compare command: picks the sources, runs the gate and words its findings."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import compress
from os.path import exists
from pathlib import Path
from typing import NamedTuple

from . import units, words
from .changes import Drift
from .gate import Difference, Finding, Findings, Gate
from .grouping import distinct, group_by
from .identity import Source
from .inputs import InputError, printable
from .merge import find_source
from .model import THROUGHPUT, Results
from .results_file import RATES, TIMES, read_results

DEFAULT_METRICS = f"{THROUGHPUT},latency_p90_us"
_RATE_UNITS: dict[str, units.Formatter] = {THROUGHPUT: units.rate,
                                           "bytes_per_second": units.byte_rate}


class Side(NamedTuple):
    results: Results
    chosen: Source | None


def parse_threshold(text: str) -> float:
    match = re.fullmatch(r"\s*(\d{1,9}(?:\.\d+)?|\.\d+)\s*%\s*|0", text)
    if not match:
        raise InputError(f"--threshold is '{text}'; write a percentage with its sign, as in 5%")
    return round(float(match[1] or 0) / 100, 12)


def parse_metrics(text: str) -> list[str]:
    metrics = distinct(part.strip().lower().replace("-", "_") for part in text.split(","))
    for metric in metrics:
        if metric not in RATES + TIMES:
            choices = get_close_matches(metric, RATES + TIMES) or RATES + TIMES
            raise InputError(f"--metrics: '{metric}' is not a metric; try {', '.join(choices)}")
    return metrics


def _read_side(argument: str) -> Side:
    path, colon, name = argument.rpartition(":")
    if not colon or exists(argument) or "/" in name or "\\" in name:
        return Side(read_results(Path(argument)), None)
    results = read_results(Path(path))
    return Side(results, find_source(results.sources, name, path))


def _pair_sources(base: Side, new: Side) -> list[tuple[Source | None, Source | None]]:
    """By name, unless each side comes down to one source."""
    before, after = ([side.chosen] if side.chosen else side.results.sources for side in (base, new))
    if len(before) == len(after) == 1:
        return [(before[0], after[0])]
    if base.chosen:
        return [(base.chosen, find_source(after, base.chosen.name, "NEW"))]
    if new.chosen:
        return [(find_source(before, new.chosen.name, "BASE"), new.chosen)]
    old, fresh = ({source.name: source for source in side} for side in (before, after))
    return [(old.get(name), fresh.get(name)) for name in old | fresh]


def compare(base_argument: str, new_argument: str, metrics: Sequence[str],
            threshold: float) -> Findings:
    base, new = _read_side(base_argument), _read_side(new_argument)
    for run in (*base.results.runs, *new.results.runs):
        if "dry_run" in run.context:
            raise InputError(f"{run.path} is from a dry run, whose figures are too brief to "
                             "compare; measure without --benchmark_dry_run")
    gate = Gate(metrics, threshold, Drift(base.results, new.results))
    for before, after in _pair_sources(base, new):
        gate.compare(base.results, before, new.results, after)
    findings = gate.conclude()
    if not findings.differences and not findings.newly_failing:
        examples = [f"{where}: {lines[0]}" for where, lines in (
            ("Not compared", findings.not_compared), ("Only in BASE", findings.only_in_base),
            ("Only in NEW", findings.only_in_new)) if lines]
        examples += [f"{name} has cases that were cut short, and those are never compared"
                     for name, side in (("BASE", base), ("NEW", new)) if side.results.partial]
        raise InputError(". ".join([
            f"{base_argument} and {new_argument} have no figure in common", *examples,
            "FILE.json:SOURCE pairs sources with different names"]))
    findings.cautions += [f"{name} is partial: its run was interrupted or is still going"
                          for name, side in (("BASE", base), ("NEW", new))
                          if not side.results.runs[0].complete]
    return findings


def _cells(difference: Difference) -> list[str]:
    unit = _RATE_UNITS.get(difference.metric, units.duration)
    ratio, interval = difference.change.at(0.95)
    base, new = (("> " if bound else "") + unit(value) for bound, value
                 in zip(difference.lower_bounds, (difference.base, difference.new)))
    struck = " and ".join(compress(("BASE", "NEW"), difference.had_outage))
    return [difference.metric, base, new, *words.percentages(ratio, interval),
            words.added_time(difference.added_us, with_margin=True),
            difference.verdict.value + (f" (outage in {struck})" if struck else "")]


def _table(differences: Sequence[Difference]) -> Iterator[str]:
    heading = ["Case", "Metric", "BASE", "NEW", "Change", "95% interval", "Time", "Verdict"]
    rows = [heading] + [[difference.case, *_cells(difference)] for difference in differences]
    if not any(row[-2] for row in rows[1:]):
        rows = [row[:-2] + row[-1:] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        yield "  " + "  ".join(f"{cell:{side}{width}}"
                               for cell, side, width in zip(row, "<<>>>><<", widths)).rstrip()


def describe(findings: Findings, threshold: float) -> str:
    lines = []
    for series, differences in group_by(findings.differences, lambda each: each.series).items():
        lines += [series, *_table(differences), ""]
    for heading, entries in (
            ("Mixes", findings.mixes), ("Capacity and sizing", findings.capacity_changes),
            ("Only in BASE", findings.only_in_base), ("Only in NEW", findings.only_in_new),
            ("Not compared", findings.not_compared),
            ("Take care (NEW against BASE)", findings.cautions),
            ("Giving wrong bytes, or measured before and now failing", findings.newly_failing)):
        if entries:
            lines += [f"{heading}:", *(f"  {entry}" for entry in distinct(entries)), ""]
    single = sum(each.change.log_half_width is None for each in findings.differences)
    if single:
        lines.append(f"Single runs cannot tell noise from change: {single} of "
                     f"{len(findings.differences)} figures are gated on the threshold alone. "
                     "Measure with --repetitions=5.")
    with_interval = len(findings.differences) - single
    apart = with_interval - sum(each.change.is_paired for each in findings.differences)
    if apart:
        lines.append(f"{apart} of the intervals allow for drift, since their two sides took "
                     "few turns together or none. Sources that take turns are compared more "
                     "closely.")
    if with_interval > 1:
        confidence = 100 - float(f"{5 / with_interval:.2g}")
        lines.append(f"Among {with_interval} intervals some miss by chance, so a regression or an "
                     f"improvement must hold at {confidence:g}% confidence.")
    if findings.count(Finding.INCONCLUSIVE):
        lines.append("Inconclusive: a slowdown beyond the threshold is neither shown nor ruled "
                     "out, and --precision or more repetitions help; or a client was busy or "
                     "paused; or overdue requests leave a latency a lower bound (>).")
    lines.append(
        f"{'FAIL' if findings.regressed else 'PASS'} at a threshold of {threshold * 100:g}%: "
        f"{findings.count(Finding.REGRESSION)} regressed, {len(findings.newly_failing)} now "
        f"failing, {findings.count(Finding.INCONCLUSIVE)} inconclusive, "
        f"{findings.count(Finding.IMPROVED)} improved, {findings.count(Finding.UNCHANGED)} within "
        "the threshold.")
    return "\n".join(map(printable, lines))
