"""The capacity of a load test that was made elsewhere."""

from dataclasses import replace

from .identity import Series
from .limits import Limit, percentile_name
from .model import Capacity
from .reference_model import LoadTest


def load_test_capacity(test: LoadTest, limit: Limit) -> Capacity:
    """The best throughput among the rows whose latency is within the limit."""
    capacity = Capacity(Series(test.source), None, limit)
    if test.percent is not None and test.percent != limit.percent:
        return replace(capacity, judged=False,
                       note=f"its latency is {percentile_name(test.percent)}")
    met = [point for point in test.points if point.latency_us <= limit.latency_us]
    return replace(
        capacity,
        throughput=max((point.throughput for point in met), default=None),
        max_level=max((point.users for point in met), default=None),
        limited_by="load-limit" if test.points[-1] in met else "latency",
        note="" if test.percent else f"latency taken to be {percentile_name(limit.percent)}")
