"""Reads the summary that k6 writes at the end of a test, in any of its three forms."""

from __future__ import annotations

import json
import re
from fractions import Fraction
from pathlib import Path

from ..inputs import InputError, printable
from ..results.json_object import JsonObject
from .model import LoadPoint, Quantile
from .spreadsheet import Layout

K6 = "k6"
K6_REMEDY = "name it in k6's --summary-trend-stats, as in 'med,p(90),p(99),p(99.9),max'"
_STREAM = ("is k6's stream of single samples (--out); give the file that "
           "k6 run --summary-export=summary.json writes instead")
K6_CSV_STREAM = Layout(("metric_name", "timestamp", "metric_value"), (), (), refusal=_STREAM)
_STREAM_START = re.compile(r'\s*\{[^\n]*"type": ?"(Metric|Point)"')
_PERCENTILE = re.compile(r"p\(?(\d{1,3}(?:\.\d{1,12})?)\)?")
_NAMED_STATISTICS = {"min": Fraction(0), "med": Fraction(50), "max": Fraction(100)}


def read_k6(path: Path, text: str) -> LoadPoint:
    document = _open_summary(path, text)
    metrics = _metrics(document)
    for name in ("http_reqs", "http_req_duration"):
        if name not in metrics:
            raise InputError(f"{path} has no metric {name}: only a k6 test that made HTTP requests "
                             "can be read; put other figures in a load-test CSV")
    if "http_req_failed" not in metrics:
        raise InputError(f"{path} has no metric http_req_failed, so its failures are unknown; "
                         "run the test without http.setResponseCallback(null), on a current k6")
    requests = metrics["http_reqs"].number("count")
    if not requests:
        raise InputError(f"{path} holds no requests")
    seconds = _seconds(document, metrics["http_reqs"])
    failed = _true_and_false(metrics["http_req_failed"])[0]
    if failed > requests:
        raise InputError(f"{path}: http_req_failed counts more requests than http_reqs")
    fewest, most = _users(metrics)
    return LoadPoint(
        most, (requests - failed) / seconds,
        _quantiles(metrics.get("http_req_duration{expected_response:true}"), True)
        + _quantiles(metrics["http_req_duration"], not failed),
        errors=failed / seconds, dropped=_dropped(metrics, requests) / seconds,
        # A request that failed is likely to have failed a check as well.
        suspect=max(0, _failed_checks(document, metrics) - failed) / seconds,
        requests=requests, fewest_users=fewest if fewest != most else None)


def _open_summary(path: Path, text: str) -> JsonObject:
    if _STREAM_START.match(text[:10_000]):
        raise InputError(f"{path} {_STREAM}")
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is truncated or damaged JSON: {error}") from error
    values = parsed if isinstance(parsed, dict) else {}
    if isinstance(values.get("context"), dict) and "p11bench_schema" in values["context"]:
        raise InputError(f"{path} is a p11bench results file; give it without --reference, as in "
                         f"p11bench report {path} --out=report")
    if not (isinstance(values.get("metrics"), dict) or isinstance(values.get("results"), dict)):
        raise InputError(f"{path} is JSON, but not k6's summary: it has no 'metrics'. For k6, give "
                         "the file of --summary-export; for Locust, the _stats.csv of --csv")
    return JsonObject(values, str(path))


def _metrics(document: JsonObject) -> dict[str, JsonObject]:
    """Each metric's figures by its name."""
    if "metrics" not in document.values:
        return {entry.text("name").replace(" ", ""): entry.child("values")
                for entry in document.child("results").children("metrics")}
    listed = document.child("metrics")
    found = {printable(name).replace(" ", ""): JsonObject(value, f"{listed.place}: {name}")
             for name, value in listed.values.items()}
    # --summary-export has the figures one level higher than handleSummary has.
    return {name: entry.child("values") if "values" in entry.values else entry
            for name, entry in found.items()}


def _seconds(document: JsonObject, counter: JsonObject) -> float:
    holder, key = ((counter, "rate") if "rate" in counter.values or "config" not in document.values
                   else (document.child("config"), "duration"))
    value = holder.number(key)
    if not value:
        raise holder.wrong(key, "above zero")
    return counter.number("count") / value if holder is counter else value


def _true_and_false(rate: JsonObject) -> tuple[float, float]:
    """k6 calls the true samples passes, so those of http_req_failed are the failures."""
    if "matches" in rate.values:
        return rate.number("matches"), rate.number("total") - rate.number("matches")
    return rate.number("passes"), rate.number("fails")


def _failed_checks(document: JsonObject, metrics: dict[str, JsonObject]) -> float:
    if "checks" in metrics:
        return _true_and_false(metrics["checks"])[1]
    results = document.child("results")
    checks = results.child("checks") if results.values.get("checks") else None
    if not checks or not checks.values.get("results"):
        return 0
    return sum(check.number("fails", 0) for check in checks.children("results"))


def _dropped(metrics: dict[str, JsonObject], requests: float) -> float:
    """An iteration that never began would have made as many requests as those that ran."""
    dropped, done = (metrics[name].number("count") if name in metrics else 0
                     for name in ("dropped_iterations", "iterations"))
    return dropped * max(1, requests / done if done else 1)


def _users(metrics: dict[str, JsonObject]) -> tuple[int | None, int | None]:
    """The fewest and the most. k6 samples them once a second, so a short test has none."""
    if "vus" not in metrics or not metrics["vus"].whole("max"):
        return None, None
    return metrics["vus"].whole("min"), metrics["vus"].whole("max")


def _quantiles(trend: JsonObject | None, of_successes: bool) -> tuple[Quantile, ...]:
    """The file's times are in milliseconds, whatever --summary-time-unit says."""
    # A threshold makes k6 list a metric that had no samples, with every figure zero.
    if trend is None or not any(value for value in trend.values.values()
                                if isinstance(value, (int, float))):
        return ()
    percents = {key: Fraction(match[1]) if (match := _PERCENTILE.fullmatch(key))
                else _NAMED_STATISTICS.get(key) for key in trend.values}
    return tuple(sorted(Quantile(percent, round(trend.number(key) * 1000, 6), of_successes)
                        for key, percent in percents.items()
                        if percent is not None and percent <= 100))
