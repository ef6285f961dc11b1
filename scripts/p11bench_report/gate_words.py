"""The gate's findings in words, the same in every output format."""

import re
from itertools import compress
from typing import NamedTuple

from . import units, words
from .gate_findings import (SIDES, Cause, Difference, Doubt, FailOn, Finding, Findings, Note,
                            SourcePair)
from .matching import variant_name
from .model import THROUGHPUT, TIME
from .setups import SetupChange

NOW_FAILING = "Giving wrong bytes, or measured before and now failing"
NOT_IN_NEW = "NEW does not have it"

_RATE_UNITS: dict[str, units.Formatter] = {THROUGHPUT: units.rate,
                                           "bytes_per_second": units.byte_rate}
_METRIC_NAMES = {THROUGHPUT: "throughput", "bytes_per_second": "bytes a second",
                 "cpu_time": "client CPU time"}
_TIME_NAMES = {"latency": "latency", "service": "service time", "start_lag": "start lag"}
_STATISTIC_NAMES = {"p999": "p99.9", "min": "lowest", "max": "highest"}
DOUBTS = {
    Doubt.NOISE: "the measurements scatter too much to show or rule out a slowdown beyond the "
                 "threshold. Measure with more --repetitions, or with --precision.",
    Doubt.CLIENT: "the client machine was busy or paused, which could explain the result. Measure "
                  "again on a quiet one.",
    Doubt.LOWER_BOUND: "some requests never finished, so the latency marked > is only a lower "
                       "bound. Lower the load.",
}


class Cells(NamedTuple):
    """A difference, ready for a table."""

    figure: str
    base: str
    new: str
    change: str
    interval: str
    time: str
    verdict: str


def figure_name(difference: Difference) -> str:
    subject, metric = difference.subjects[1], difference.metric
    if subject.limit is not None:
        return "capacity"
    if metric == TIME:
        return "burst time" if subject.work.load == "burst" else "mean latency"
    if match := re.fullmatch(r"(latency|service|start_lag)_(\w+)_us", metric):
        return f"{_STATISTIC_NAMES.get(match[2], match[2])} {_TIME_NAMES[match[1]]}"
    return _METRIC_NAMES.get(metric, metric)


def cells(difference: Difference) -> Cells:
    unit = _RATE_UNITS.get(difference.metric, units.duration)
    base, new = (("> " if bound else "") + unit(value) for bound, value
                 in zip(difference.lower_bounds, (difference.base, difference.new)))
    ratio, bounds = difference.change.at(0.95)
    change, interval = words.percentages(ratio, bounds)
    if not bounds and ratio >= 2:
        change = f"{float(f'{100 * (ratio - 1):.2g}'):+.0f}%"
    elif bounds and bounds[0] < 1 < bounds[1] and bounds[1] > 100 * bounds[0]:
        interval = "too wide to tell"
    struck = " and ".join(compress(SIDES, difference.had_outage))
    return Cells(figure_name(difference), base, new, change, interval,
                 words.added_time(difference.added_us, with_margin=True),
                 difference.verdict.value + (f" (outage in {struck})" if struck else ""))


def note_line(note: Note) -> str:
    return f"{note.series}: {note.subject.label}" + (f" ({note.reason})" if note.reason else "")


def setup_rows(pair: SourcePair) -> list[SetupChange]:
    return pair.changes + [
        SetupChange(f"Variant: {variant_name(each.key)} ({', '.join(each.algorithms)})",
                    each.before or "none", each.after or "none") for each in pair.variants]


def warning_text(cause: Cause) -> str:
    return ("For example: " if cause.messages_differ else "") + cause.message


def warning_line(cause: Cause) -> str:
    return (f"{cause.side} has {cause.code} in {units.counted(cause.cases, 'case')} of "
            f"{units.listed(cause.sources)}{'.' if cause.messages_differ else ':'} "
            f"{warning_text(cause)}")


def _are(count: int, one: str, many: str) -> str:
    return f"1 {one} is" if count == 1 else f"{count:,} {many} are"


def _reasons(findings: Findings) -> dict[str, str]:
    """By the names of Findings.failed_on."""
    return {
        "regression": f"{units.counted(findings.count(Finding.REGRESSION), 'figure')} got worse by "
                      "more than the threshold",
        "now-failing": f"{_are(len(findings.newly_failing), 'case', 'cases')} now failing",
        "missing": f"{_are(len(findings.missing), 'case or figure', 'cases or figures')} missing",
        "interrupted": "NEW's run did not finish",
        "inconclusive": f"{_are(findings.count(Finding.INCONCLUSIVE), 'figure', 'figures')} "
                        "inconclusive",
    }


def why(findings: Findings) -> str:
    """Why the gate fails or, if it passes, what it let through."""
    reasons = _reasons(findings)
    flags = {"missing": FailOn.MISSING, "interrupted": FailOn.MISSING,
             "inconclusive": FailOn.INCONCLUSIVE}
    if findings.failed_on:
        return "The gate fails because " + units.listed([
            reasons[name] + (f" (--fail_on={flags[name].value})" if name in flags else "")
            for name in findings.failed_on]) + "."
    let_through = list(compress(flags, (findings.missing, findings.new_is_partial,
                                        findings.count(Finding.INCONCLUSIVE))))
    if not let_through:
        return "No figure got worse by more than the threshold."
    wanted = ",".join(dict.fromkeys(flags[name].value for name in let_through))
    return ("No figure was shown to be worse by more than the threshold, but "
            f"{units.listed([reasons[name] for name in let_through])}. "
            f"To fail on that, add --fail_on={wanted}.")


def verdict_word(findings: Findings) -> str:
    return "FAIL" if findings.failed_on else "PASS"


def verdict_line(findings: Findings, threshold: float) -> str:
    missing = f", {len(findings.missing)} missing" if findings.missing else ""
    return (f"{verdict_word(findings)} at a threshold of {threshold * 100:g}%: "
            f"{findings.count(Finding.REGRESSION)} regressed, {len(findings.newly_failing)} now "
            f"failing, {findings.count(Finding.INCONCLUSIVE)} inconclusive, "
            f"{findings.count(Finding.IMPROVED)} improved, {findings.count(Finding.UNCHANGED)} "
            f"within the threshold{missing}.")


def explanations(findings: Findings) -> list[str]:
    """How far the verdicts can be trusted, in sentences."""
    differences = findings.differences
    single = sum(each.change.log_half_width is None for each in differences)
    with_interval = len(differences) - single
    apart = with_interval - sum(each.change.is_paired for each in differences)
    lines = []
    if single:
        lines.append("A single measurement cannot tell noise from change, so "
                     f"{_are(single, 'figure', 'figures')} judged by the threshold alone. "
                     "Measure both sides with --repetitions=5.")
    if apart:
        lines.append(f"{_are(apart, 'interval', 'intervals')} widened to allow for drift, because "
                     "the two sides were not measured in turns. Two sources of one run are "
                     "compared more closely.")
    if with_interval > 1:
        lines.append(f"Among {with_interval:,} intervals, some can miss by chance. The verdicts "
                     "allow for that, so a change that is only just beyond the threshold does not "
                     "count.")
    for doubt, text in DOUBTS.items():
        if count := sum(each.doubt is doubt for each in differences):
            lines.append(f"{_are(count, 'figure', 'figures')} inconclusive because {text}")
    return lines
