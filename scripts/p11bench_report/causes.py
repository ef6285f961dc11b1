"""Tells a warning about a figure from a note on the set-up, which many cases share."""

from .model import Point

_SETUP_CODES = ("harness-floor", "few-samples", "window-extended")


def is_of_setup(point: Point, code: str) -> bool:
    """A source that computes on this machine fills it by design. Any other should not."""
    return code in _SETUP_CODES or (
        code == "client-saturated" and any(row.computes_on_client for row in point.rows))


def is_in_doubt(point: Point) -> bool:
    return any(not is_of_setup(point, code) for code in point.warning_codes)
