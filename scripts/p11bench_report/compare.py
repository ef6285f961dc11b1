"""The compare command: reads its options, picks the sources and runs the gate."""

import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from os.path import exists
from pathlib import Path
from typing import NamedTuple

from .gate import Gate
from .gate_findings import SIDES, FailOn, Findings
from .gate_json import as_json
from .gate_junit import as_junit
from .gate_markdown import as_markdown
from .gate_text import describe
from .gate_words import note_line
from .grouping import distinct
from .identity import Source
from .inputs import InputError
from .merge import find_source
from .model import THROUGHPUT, Results
from .results_file import RATES, TIMES, read_results

DEFAULT_METRICS = f"{THROUGHPUT},latency_p90_us"
# Each takes the findings and the threshold.
FORMATS: dict[str, Callable[[Findings, float], str]] = {
    "text": describe, "json": as_json, "markdown": as_markdown, "junit": as_junit}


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


def parse_fail_on(texts: Sequence[str]) -> frozenset[FailOn]:
    known = {each.value: each for each in FailOn}
    names = [part.strip().lower() for text in texts for part in text.split(",")]
    for name in names:
        if name not in known:
            raise InputError(f"--fail_on is '{name}'; write missing, inconclusive, or both with a "
                             "comma. A regression always fails")
    return frozenset(known[name] for name in names)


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


def compare(base_argument: str, new_argument: str, metrics: Sequence[str], threshold: float,
            fail_on: frozenset[FailOn] = frozenset()) -> Findings:
    base, new = _read_side(base_argument), _read_side(new_argument)
    for run in (*base.results.runs, *new.results.runs):
        if "dry_run" in run.context:
            raise InputError(f"{run.path} is from a dry run, whose figures are too brief to "
                             "compare; measure without --benchmark_dry_run")
    gate = Gate(base.results, new.results, metrics, threshold, fail_on)
    for before, after in _pair_sources(base, new):
        gate.compare(before, after)
    findings = gate.conclude()
    # A gate that judged nothing must never pass.
    if not findings.differences and not findings.failed_on:
        examples = [f"{where}: {note_line(notes[0])}" for where, notes in (
            ("Not compared", findings.not_compared), ("Only in BASE", findings.only_in_base),
            ("Only in NEW", findings.only_in_new)) if notes]
        examples += [f"{name} has cases that were cut short, and those are never compared"
                     for name, side in zip(SIDES, (base, new)) if side.results.partial]
        raise InputError(". ".join([
            f"{base_argument} and {new_argument} have no figure in common", *examples,
            "FILE.json:SOURCE pairs sources with different names"]))
    return findings
