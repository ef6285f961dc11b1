"""The gate's findings as strict JSON, as docs/gate.md describes it."""

import json
import math
from itertools import compress
from typing import Any

from . import gate_words
from .gate_findings import Difference, FailOn, Finding, Findings, Note, SourcePair, Subject
from .identity import Run
from .inputs import printable
from .intervals import Estimate
from .setups import ABSENT

Json = dict[str, Any]

FORMAT_VERSION = 1
_SIDES = ("base", "new")
_VERDICTS = {Finding.REGRESSION: "regression", Finding.INCONCLUSIVE: "inconclusive",
             Finding.IMPROVED: "improved", Finding.UNCHANGED: "within-threshold"}
_DEFAULTS = {"keys": 1, "key_choice": "uniform", "batch": 1, "processes": 1, "api": "classic"}


def _present(fields: Json) -> Json:
    """As in a results file, what is undefined is left out."""
    return {key: value for key, value in fields.items() if value not in (None, "")
            and not (isinstance(value, float) and not math.isfinite(value))}


def _identity(subject: Subject) -> Json:
    series, work, setup = subject.series, subject.work, subject.series.setup
    is_rate = work.load == "rate"
    storage = series.key_storage(work.algorithm)
    optional = {
        "concurrency": work.most_in_flight if is_rate else int(subject.level),
        "offered_rate": is_rate and subject.level, "arrivals": work.arrivals,
        "workload": work.workload, "parameter_set": work.parameter_set,
        "aad_bytes": work.aad_bytes, "think_us": work.think_us, "documents": work.documents,
        "fields": work.fields, "population": work.population, "chunk_bytes": work.chunk_bytes,
        "keys": work.keys, "key_choice": work.key_choice, "batch": work.batch,
        "mix_id": work.mix and work.mix.id, "key_storage": storage,
        "key_storage_asked": storage != setup.key_storage and setup.key_storage,
        "key_lookup": setup.key_lookup, "added_rtt_us": setup.added_rtt_us,
        "processes": setup.processes, "api": setup.api,
        "mix_setup": setup.mix_setup.replace(" ", ","),
    }
    return {
        "source": series.source.name, "algorithm": work.algorithm, "operation": work.operation,
        "key_bits": work.key_bits, "payload_bytes": work.payload_bytes, "load": work.load,
        **{key: value for key, value in optional.items() if value and value != _DEFAULTS.get(key)},
        "kind": "case" if subject.limit is None else "capacity",
        "slo": None if subject.limit is None else subject.limit.flag,
    }


def _estimate(estimate: Estimate | None, name: str, unit: str = "") -> Json:
    if estimate is None:
        return {}
    low, high = estimate.interval or (None, None)
    return {name + unit: estimate.value, f"{name}_low{unit}": low, f"{name}_high{unit}": high}


def _figure(difference: Difference) -> Json:
    before, after = difference.subjects
    return _present({
        "name": after.name, **_identity(after),
        "base_name": before.name, "base_source": before.series.source.name,
        "metric": difference.metric, "base": difference.base, "new": difference.new,
        **_estimate(difference.change.at(0.95), "ratio"),
        **_estimate(difference.added_us, "added_time", "_us"),
        "paired": difference.change.is_paired, "verdict": _VERDICTS[difference.verdict],
        "doubt": difference.doubt and difference.doubt.value,
        "lower_bound_in": list(compress(_SIDES, difference.lower_bounds)),
        "client_disturbed_in": list(compress(_SIDES, difference.disturbed)),
        "outage_in": list(compress(_SIDES, difference.had_outage)),
    })


def _note(note: Note, usual_reason: str = "") -> Json:
    return _present({"name": note.subject.name, **_identity(note.subject), "metric": note.metric,
                     "reason": note.reason or usual_reason})


def _run(run: Run) -> Json:
    return _present({"file": printable(str(run.path)), "date": run.context.get("date"),
                     "complete": run.complete})


def _setup_differences(pair: SourcePair) -> list[Json]:
    found: list[Json] = [{"what": what, "base": None if before == ABSENT else before,
                          "new": None if after == ABSENT else after}
                         for what, before, after in pair.changes]
    found += [{"what": "Variant", "variant": each.key, "algorithms": each.algorithms,
               "base": each.before, "new": each.after} for each in pair.variants]
    return [_present({"source": pair.new.name, "base_source": pair.base.name, **each})
            for each in found]


def as_json(findings: Findings, threshold: float) -> str:
    return json.dumps({
        "p11bench_compare_schema": FORMAT_VERSION,
        "verdict": gate_words.verdict_word(findings).lower(),
        "failed_on": findings.failed_on,
        "summary": gate_words.why(findings),
        "threshold": threshold,
        "metrics": findings.metrics,
        "fail_on": [each.value for each in FailOn if each in findings.fail_on],
        **dict(zip(_SIDES, map(_run, findings.runs))),
        "counts": {
            "figures": len(findings.differences),
            **{word.replace("-", "_"): findings.count(each) for each, word in _VERDICTS.items()},
            "now_failing": len(findings.newly_failing), "missing": len(findings.missing),
        },
        "figures": list(map(_figure, findings.differences)),
        "now_failing": list(map(_note, findings.newly_failing)),
        "missing": [_note(note, gate_words.NOT_IN_NEW) for note in findings.missing],
        "not_compared": [_note(note, gate_words.NOT_IN_NEW)
                         for note in findings.only_in_base + findings.not_compared
                         if not note.is_missing],
        "only_in_new": list(map(_note, findings.only_in_new)),
        "capacity_changes": list(map(_note, findings.capacity_changes)),
        "setup_differences": [each for pair in findings.pairs for each in _setup_differences(pair)],
        "warnings": [{"side": each.side.lower(), "sources": each.sources, "code": each.code,
                      "cases": each.cases, "message": each.message} for each in findings.warnings],
        "cautions": findings.cautions,
        "mixes": findings.mixes,
    }, indent=2, allow_nan=False)
