"""Reads the fields of a row that place it in time, as docs/results.md describes them."""

from __future__ import annotations

import re
from datetime import datetime, timezone

from .json_object import JsonObject
from .timeline import LevelChange, Outage, Step, Timeline

_TIME = re.compile(r"([0-8]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?Z", re.ASCII)


def read_timeline(row: JsonObject) -> Timeline | None:
    """None for a row from before times were recorded."""
    if not row.values.keys() & {"started_at", "timeline", "outages", "level_changes"}:
        return None
    return Timeline(
        _started_at(row), _steps(row),
        sorted(map(_outage, row.children("outages")), key=lambda outage: outage.at_us),
        row.whole("outages_omitted", 0), list(map(_level_change, row.children("level_changes"))))


def _started_at(entry: JsonObject) -> datetime:
    wrong = "a UTC time such as 2026-12-29T09:43:25.123456Z"
    match = _TIME.fullmatch(entry.text("started_at"))
    if not match:
        raise entry.wrong("started_at", wrong)
    try:
        # Before Python 3.11, neither the Z nor any number of decimals is taken.
        return datetime.fromisoformat(f"{match[1]}.{match[2] or '':0<6.6}").replace(
            tzinfo=timezone.utc)
    except ValueError as error:
        raise entry.wrong("started_at", wrong) from error


def _steps(row: JsonObject) -> list[Step]:
    steps: list[Step] = []
    for entry in row.children("timeline"):
        step = Step(entry.number("at_us"), entry.number("length_us"), entry.whole("requests"),
                    entry.whole("errors"), entry.optional_number("latency_p50_us"),
                    entry.optional_number("latency_p99_us"),
                    entry.optional_number("latency_max_us"))
        if step.end_us <= step.at_us:
            raise entry.wrong("length_us", "above zero")
        if steps and step.at_us <= steps[-1].at_us:
            raise entry.wrong("at_us", "later than that of the step before")
        steps.append(step)
    return steps


def _optional_whole(entry: JsonObject, key: str) -> int | None:
    return entry.whole(key) if key in entry.values else None


def _outage(entry: JsonObject) -> Outage:
    return Outage(
        _started_at(entry), entry.number("at_us"), entry.number("length_us"),
        began_earlier=entry.flag("began_earlier", False),
        ongoing=entry.flag("ongoing", False), recovery_us=entry.optional_number("recovery_us"),
        delayed_requests=entry.whole("delayed_requests"),
        failed_requests=entry.whole("failed_requests"),
        missed_requests=entry.optional_number("missed_requests"),
        reconnects=_optional_whole(entry, "reconnects"), setup_us=entry.optional_number("setup_us"),
        runners=_optional_whole(entry, "runners"), cause=entry.text("cause", ""),
        affected_share=entry.number("affected_share", 1),
        blocked_us=entry.optional_number("blocked_us"))


def _level_change(entry: JsonObject) -> LevelChange:
    return LevelChange(_started_at(entry), entry.number("at_us"), entry.text("figure"),
                       entry.number("before"), entry.number("after"))
