"""Two cases that were measured side by side, by the rules of docs/methods.md."""

from statistics import fmean

from .intervals import Estimate, Quotient, around, paired_half_width
from .model import THROUGHPUT, TIME, Point
from .results_file import RATES

FEWEST_TURNS = 5
MEAN_LATENCY = "latency_mean_us"
# The figures that batches of turns hold.
BATCHED = (*RATES, TIME, MEAN_LATENCY)


def bias_of(point: Point) -> float:
    """What no number of turns averages away: each process keeps its own memory layout."""
    service_us = fmean(row.figures.get("service_mean_us", 0) for row in point.rows)
    return 0.025 if service_us < 2 else 0.012 if service_us < 200 else 0.003


def took_turns_together(ours: Point, theirs: Point) -> bool:
    return len(ours.rows) == len(theirs.rows) and all(
        our.turn_set and our.turn_set == their.turn_set
        for our, their in zip(ours.rows, theirs.rows))


def has_turns_enough(point: Point) -> bool:
    return (all(row.batches for row in point.rows)
            and sum(len(row.batches) for row in point.rows) >= FEWEST_TURNS)


def turns_pair_up(ours: Point, theirs: Point) -> bool:
    return took_turns_together(ours, theirs) and has_turns_enough(ours) and all(
        (our.figures.get("turns"), len(our.batches))
        == (their.figures.get("turns"), len(their.batches))
        for our, their in zip(ours.rows, theirs.rows))


def by_batch(point: Point, figure: str) -> Quotient:
    batches = [batch for row in point.rows for batch in row.batches]
    requests = [batch.requests for batch in batches]
    windows = [batch.window_us for batch in batches]
    if figure in RATES:
        return Quotient(requests, windows, bias_of(point))
    if figure == TIME and point.case.work.load == "burst":
        return Quotient(windows, requests, bias_of(point))
    return Quotient([batch.latency_us * batch.requests for batch in batches], requests,
                    bias_of(point))


def by_repetition(point: Point, figure: str) -> Quotient:
    return Quotient(point.samples(figure), [1] * len(point.rows), bias_of(point))


def paired(ours: Point, theirs: Point, figure: str) -> tuple[Quotient, Quotient] | None:
    """The figure in pairs of turns, or else of repetitions; None if there are too few."""
    if figure in BATCHED and turns_pair_up(ours, theirs):
        return by_batch(ours, figure), by_batch(theirs, figure)
    same_run = ours.run.is_same_as(theirs.run)
    # An interruption may part one pair, which only adds to the scatter.
    parted = sum(our.resumes != their.resumes for our, their in zip(ours.rows, theirs.rows))
    if same_run and parted <= 1 and len(ours.samples(figure)) == len(theirs.samples(figure)) > 1:
        return by_repetition(ours, figure), by_repetition(theirs, figure)
    return None


def ratio_of(ours: Point, theirs: Point, figure: str = THROUGHPUT) -> Estimate:
    ratio = fmean(ours.samples(figure)) / fmean(theirs.samples(figure))
    pair = paired(ours, theirs, figure)
    return Estimate(ratio, around(ratio, paired_half_width(*pair)) if pair else None)


def has_true_time(point: Point, figure: str) -> bool:
    """Not a lower bound, nor a time for each success, which failures stretch."""
    return not point.is_lower_bound(figure) and not (
        figure == TIME and point.total("window_errors"))


def difference_of(ours: Point, theirs: Point, figure: str = TIME) -> Estimate | None:
    """None unless it has an interval, and both times are true ones."""
    pair = paired(ours, theirs, figure)
    if not pair or not has_true_time(ours, figure) or not has_true_time(theirs, figure):
        return None
    our, their = fmean(ours.samples(figure)), fmean(theirs.samples(figure))
    half = paired_half_width(*pair, weights=(our, their))
    return Estimate(our - their, (our - their - half, our - their + half))
