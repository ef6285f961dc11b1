"""Holds a datasheet's claims against the most that each source was shown to sustain."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from .. import units
from ..results.findings import Capacity, Results, Sweep
from ..results.identity import Source, Work, setup_order
from ..results.labels import transience_label
from ..results.model import Estimate, Point
from .model import Claim
from .task_names import bare

# These have one key size, so a sheet need not give it.
_ONE_SIZE = ("ed25519", "hmac-sha256", "hmac-sha512", "3des-cbc")
_LARGE_PAYLOAD = 4096
_WIDE_INTERVAL = 0.05  # Of the share, or of the claim if that is more.
_ON_CLIENT = "the work was computed on the client, not by a device"
_MAY_BE_LIBRARY = "no second process was tried, so the limit may be the library's"
_MORE_PROCESSES = "Spread the load over more processes, or give the library more connections."


class _Best(NamedTuple):
    point: Point
    throughput: Estimate
    held_back: str  # Why it may not be the source's best, as a clause.
    limited_by: str = ""
    is_transient: bool = False
    may_be_library: bool = False


class ClaimCheck(NamedTuple):
    """`doubt` is a clause that says why `share` must not be held against the vendor."""

    claim: Claim
    point: Point | None
    share: Estimate | None
    doubt: str
    source: Source | None = None  # None if nothing at all was measured.
    is_lower_bound: bool = False  # Not every doubt makes it one: the client may be the faster.
    is_transient: bool = False  # Then it bounds nothing that is sustained.
    remedy: str = ""  # A sentence on what it would take to reach the claim.

    @property
    def throughput(self) -> float:
        return self.share.value * self.claim.throughput if self.share else 0


def checked_sources(results: Results) -> list[Source]:
    """OpenSSL is no vendor's device, so it stands in only where there is nothing else."""
    ours = [source for source in results.sources if not source.is_reference]
    return [source for source in ours if source.kind != "openssl"] or ours


def check_claims(results: Results) -> list[ClaimCheck]:
    """One for each claim and source, in the sheet's order."""
    sources = checked_sources(results)
    if not sources or not results.claims:
        return [ClaimCheck(claim, None, None, "") for claim in results.claims]
    sweeps = usable_sweeps(results)
    return [_check(results, claim, source,
                   [sweep for sweep in sweeps
                    if sweep.series.source is source and is_about(claim, sweep.work)])
            for claim in results.claims for source in sources]


def usable_sweeps(results: Results) -> list[Sweep]:
    """Those whose throughput counts single operations, done at the source's own speed."""
    return [sweep for work, sweeps in results.sweeps_by_work().items() for sweep in sweeps
            if sweep.by_level and not (work.mix or work.is_part or work.batch > 1
                                       or sweep.series.setup.added_rtt_us)]


def _confirmed(capacity: Capacity, point: Point, throughput: float) -> _Best:
    """A capacity is below its row's figure, and so has no interval, if the row drew on credit."""
    is_own = math.isclose(throughput, point.throughput, rel_tol=1e-3)
    return _Best(point, Estimate(throughput, point.interval if is_own else None),
                 capacity.held_back, capacity.limited_by)


def _best_of(results: Results, sweep: Sweep) -> _Best | None:
    """None if too many requests failed at every load."""
    if peak := results.peaks.get((sweep.series, sweep.work)):
        return _Best(peak.point, peak.throughput, peak.held_back, peak.limited_by,
                     peak.is_transient, peak.may_be_library)
    if not sweep.searched:
        return None
    confirmed = [_confirmed(each, each.point, each.throughput) for each in results.capacities
                 if each.point and each.throughput
                 and (each.series, each.work) == (sweep.series, sweep.work)]
    tried = [_Best(point, Estimate(point.throughput, point.interval),
                   "the search confirmed no capacity") for point in sweep.by_level.values()]
    return max(confirmed or tried, key=lambda each: each.throughput.value)


def has_algorithm(claim: Claim, work: Work) -> bool:
    return bare(claim.algorithm) == bare(work.algorithm)


def is_about(claim: Claim, work: Work) -> bool:
    return (has_algorithm(claim, work) and bare(claim.operation) == bare(work.operation)
            and claim.payload_bytes in (None, work.payload_bytes) and _has_size(claim, work))


def _has_size(claim: Claim, work: Work) -> bool:
    if claim.parameter_set:
        return bare(claim.parameter_set) in (bare(work.parameter_set), _set_number(work))
    if work.algorithm == "ed25519" or not (work.key_bits or work.parameter_set):
        return True
    if not claim.key_bits:
        return work.algorithm in _ONE_SIZE
    return claim.key_bits == work.key_bits or str(claim.key_bits) == _set_number(work)


def _set_number(work: Work) -> str:
    """The 768 of ML-KEM-768."""
    return work.parameter_set.rpartition("-")[2]


def _preference(sweep: Sweep) -> tuple[object, ...]:
    work = sweep.work
    return (work.payload_bytes, setup_order(sweep.series.setup), work.chunk_bytes > 0,
            work.keys > 1)


def _check(results: Results, claim: Claim, source: Source, sweeps: Sequence[Sweep]) -> ClaimCheck:
    found = {sweep: best for sweep in sweeps if (best := _best_of(results, sweep))}
    if not found:
        return ClaimCheck(claim, None, None, "", source)
    preferred = min(map(_preference, found))
    sweep, best = max((each for each in found.items() if _preference(each[0]) == preferred),
                      key=lambda each: (not each[1].is_transient, each[1].throughput.value))
    value, interval = best.throughput
    share = Estimate(value / claim.throughput,
                     interval and (interval[0] / claim.throughput, interval[1] / claim.throughput))
    held_back = _held_back(claim, best)
    on_client = any(row.computes_on_client for row in best.point.rows)
    doubt = ", and ".join(filter(None, [
        held_back, _ON_CLIENT * on_client,
        _MAY_BE_LIBRARY * (best.may_be_library and share.value < 1 and not on_client)]))
    remedy = _remedy(results, claim, sweep, best) if share.value < 1 and not on_client else ""
    return ClaimCheck(claim, best.point, share, doubt, source,
                      bool(held_back) and not best.is_transient, best.is_transient, remedy)


def _remedy(results: Results, claim: Claim, sweep: Sweep, best: _Best) -> str:
    if best.limited_by == "process":
        return _MORE_PROCESSES
    if best.limited_by != "load-limit" or best.is_transient:
        return ""
    steps = [point for point in results.peak_runs if point.case[:2] == best.point.case[:2]]
    # By Little's law, from the least time for which a request held its thread.
    thread_us = min((row.figures["service_mean_us"] + row.figures.get("upkeep_mean_us", 0)
                     for point in sweep.points + steps for row in point.rows
                     if "service_mean_us" in row.figures), default=0)
    threads = units.rounded_down(math.ceil(round(claim.throughput * thread_us / 1e6, 6)))
    if threads <= best.point.rows[0].figures.get("workers", 1):
        return ""
    return f"The claim would need at least {units.counted(threads, 'thread')}."


def _held_back(claim: Claim, best: _Best) -> str:
    payload = best.point.case.work.payload_bytes
    if not best.held_back and claim.payload_bytes is None and payload >= _LARGE_PAYLOAD:
        return f"the sheet names no payload, and the smallest measured was {units.size(payload)}"
    return best.held_back


def claim_label(claim: Claim) -> str:
    """Such as "rsa-pss sign, 2048-bit"."""
    return (f"{claim.series}: " if claim.series else "") + ", ".join(filter(None, [
        f"{claim.algorithm} {claim.operation}",
        claim.parameter_set or (f"{claim.key_bits}-bit" if claim.key_bits else ""),
        units.size(claim.payload_bytes) if claim.payload_bytes else ""]))


def _percent(share: float, direction: int = 0) -> str:
    """Whole percents, or two digits where that would be too few or too many.

    `direction` is -1 to round down and 1 to round up. Rounding never reaches 100% from below.
    """
    if not share:
        return "0%"
    percent = round(100 * share, 9) or 100 * share
    power = math.floor(math.log10(percent))
    step = 10.0 ** (power - 1 if power > 2 else min(power, 0))
    steps = round(percent / step, 9)
    shown = step * (math.ceil(steps) if direction > 0 else math.floor(steps)
                    if direction < 0 or 99 < percent < 100 else math.floor(steps + 0.5))
    return f"{shown:,.{max(0, -power)}f}%"


def share_range(share: Estimate) -> str:
    """The 95% interval, rounded outwards; empty if there is none."""
    if not share.interval:
        return ""
    return f"{_percent(share.interval[0], -1)} to {_percent(share.interval[1], 1)}"


def share_text(check: ClaimCheck) -> str:
    """Such as "62% of the claim"; a range where one figure would say more than is known."""
    if check.share is None:
        return "not measured"
    share = check.share
    if check.is_lower_bound:
        return f"at least {_percent(share.low, -1)} of the claim"
    is_wide = share.high - share.low > _WIDE_INTERVAL * max(share.value, 1)
    return (f"{share_range(share) if is_wide else _percent(share.value)} of the claim"
            + (transience_label(check.point.case.work) if check.point and check.is_transient
               else ""))
