"""Does the device do what its datasheet claims?"""

from __future__ import annotations

from collections.abc import Sequence

from .. import units
from ..charts.specs import Axis, Chart, bounded_dot, intervals_legend, small_dot_chart
from ..grouping import ends, group_by
from ..references.claims import ClaimCheck, check_claims, claim_label, share_text
from ..results.findings import Answer
from ..results.identity import Source
from ..results.study import Study

_KIND = "datasheet"
_NEAR_ENOUGH = 0.95


def _detail(check: ClaimCheck) -> str:
    measured = units.requests_a_second(check.throughput, check.point.digits) if check.point else ""
    return (f"For {claim_label(check.claim)}, it served {measured} against a claimed "
            f"{units.exact(check.claim.throughput)}. That is {share_text(check)}"
            + (f", but {check.doubt}." if check.doubt else ".") + f" {check.remedy}".rstrip())


def _reached(checked: Sequence[ClaimCheck]) -> str:
    """They are in rising order. Only exact shares that are apart have a worst and a best."""
    least, most = share_text(checked[0]), share_text(checked[-1])
    if least == most:
        return least
    shares = [each.share for each in checked if each.share]
    if shares[0].high >= shares[-1].low or any(
            each.is_lower_bound or each.is_transient for each in checked):
        return (f"{least.replace('the claim', 'one claim')}, and "
                f"{most.replace('the claim', 'another')}")
    return f"{least} at worst, and {most.removesuffix(' of the claim')} at best"


def _answer(source: Source, own: Sequence[ClaimCheck]) -> Answer:
    checked = sorted((each for each in own if each.share),
                     key=lambda each: each.share.value if each.share else 0)
    absent = [claim_label(each.claim) for each in own if not each.share]
    if not checked:
        return Answer(_KIND, f"Nothing that the datasheet claims was measured on {source.label}.",
                      [f"It has claims such as {absent[0]}."], "warn")
    headline = f"{source.label} reaches {_reached(checked)}."
    details = [*map(_detail, ends(checked))]
    if absent:
        headline += (f" {len(absent)} of the {len(own)} claims could not be checked, since no case "
                     "matches.")
        details.append(f"The section “Datasheet” says why {absent[0]} matches none.")
    short = [each for each in checked if each.share and each.share.value < _NEAR_ENOUGH]
    return Answer(_KIND, headline, details, "bad" if any(not each.doubt for each in short)
                  else "warn" if short or absent or any(each.doubt for each in checked) else "good")


def datasheet_answers(study: Study) -> list[Answer]:
    by_source = group_by(check_claims(study.results), lambda each: each.source)
    return [_answer(source, own) if source else Answer(
        _KIND, "The datasheet's claims were not checked, since no results file was given.",
        tone="warn") for source, own in by_source.items()]


def datasheet_chart(study: Study, _: Sequence[Answer]) -> Chart | None:
    dots = [bounded_dot(check.point.case.series, claim_label(check.claim), check.share,
                        share_text(check), is_lower_bound=check.is_lower_bound)
            for check in check_claims(study.results) if check.point and check.share]
    return small_dot_chart("Measured against claimed", intervals_legend(dots),
                           Axis("Share of the claim", "share"), dots, (1, "the claim"))
