"""A vendor's datasheet, line by line, against what was measured."""

from collections.abc import Sequence

from ... import units
from ...grouping import distinct, group_by
from ...references.claims import (ClaimCheck, check_claims, claim_label, has_algorithm, is_about,
                                  share_range, share_text, usable_sweeps)
from ...results.identity import About, Source, Work
from ...results.labels import key_storage_label, level_label, setup_label, work_label
from ...results.model import Point
from ...results.study import Study
from ..document import Band, Block, Cell, Paragraph, Section, Table, section
from .cells import ABSENT, trouble

TITLE = "Datasheet"
_MOST_NAMED = 6


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return "; ".join([*names[:_MOST_NAMED], *([f"{more} more"] if more > 0 else [])])


def _task(work: Work) -> str:
    return work_label(Work(*work[:4], load="", parameter_set=work.parameter_set))


def _why_absent(study: Study, check: ClaimCheck, measured: Sequence[Work]) -> str:
    """Or what was measured instead, which shows a misspelt line for what it is."""
    claim, results = check.claim, study.results
    if any(each.has_wrong_bytes and each.case.series.source is check.source
           and has_algorithm(claim, each.case.work) for each in results.failed):
        return "it gave wrong bytes for this algorithm"
    for word, absences in (("failed", results.failed), ("skipped", results.skipped)):
        for case, reason, _ in absences:
            if case.series.source is check.source and is_about(claim, case.work):
                return f"{word}: {reason}"
    if any(is_about(claim, work) for work in measured):
        return "over a tenth of the requests failed at every load"
    if any(sweep.series.source is check.source for work, sweeps in study.sweeps.items()
           if is_about(claim, work) for sweep in sweeps):
        return "it ran only in a mix, in batches, with a simulated delay or as search steps"
    names = (distinct(_task(work) for work in measured if has_algorithm(claim, work))
             or distinct(work.algorithm for work in measured))
    return f"measured instead: {_some(names)}" if names else ""


def _conditions(point: Point) -> str:
    series, work, level = point.case
    settings = work_label(work._replace(algorithm="", operation="", key_bits=0, parameter_set="",
                                        workload=""))
    return ", ".join(filter(None, [level_label(work.load, level), settings,
                                   key_storage_label(series, work),
                                   setup_label(series.setup._replace(key_storage=""))]))


def _share(check: ClaimCheck) -> Cell:
    text, interval = share_text(check), share_range(check.share) if check.share else ""
    note = ("" if not interval or interval in text or check.is_lower_bound
            else f"95% interval: {interval}")
    if check.doubt or not check.share:
        return Cell(text, check.remedy or note, check.doubt)
    return Cell(text, note,
                tone="good" if check.share.low >= 1 else "warn" if check.share.high < 1 else "")


def _row(study: Study, check: ClaimCheck, measured: dict[Source, list[Work]]) -> list[Cell]:
    claim, point, source = check.claim, check.point, check.source
    about: About = () if source is None else (source,)
    if point:
        about += (point.case.work,)
    first = Cell(claim_label(claim), about=about)
    claimed = Cell(f"{units.exact(claim.throughput)}/s")
    if source is None:
        return [first, Cell(), claimed, Cell(), Cell()]
    if point is None:
        return [first, Cell(source.label), claimed,
                Cell("not measured", _why_absent(study, check, measured.get(source, []))), ABSENT]
    return [first, Cell(source.label), claimed,
            Cell(units.rate(check.throughput, point.digits), _conditions(point),
                 trouble(study, point)),
            _share(check)]


def claims(study: Study) -> Section:
    checks = check_claims(study.results)
    if not checks:
        return Section(TITLE)
    measured = {source: [sweep.work for sweep in sweeps] for source, sweeps in group_by(
        usable_sweeps(study.results), lambda sweep: sweep.series.source).items()}
    blocks: list[Block] = [
        Table(sheet.file_name, ["Claim", "Source", "Claimed", "Measured", "Against the claim"],
              [Band("", [_row(study, check, measured) for check in own])],
              text_columns=2).without_empty_columns()
        for sheet, own in group_by(checks, lambda check: check.claim.sheet).items()]
    if checks[0].source is None:
        return Section(TITLE, [Paragraph(
            "No results file was given, so these claims are only listed. To check them, measure "
            "the device and give its results file with the datasheet.", "warn"), *blocks])
    return section(
        TITLE,
        "Each claimed rate against the most that the source sustained, at any latency. Where the "
        "sheet names no payload, the smallest measured is used. A share that is “at least”, "
        "“in bursts” or “for a time” says nothing against the claim. A vendor may have used more "
        "clients, another payload or other firmware.", blocks)
