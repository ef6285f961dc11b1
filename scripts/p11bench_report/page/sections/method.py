"""How it was measured: the machine, the command, and each source's library, token and variants."""

from collections.abc import Sequence

from ... import units
from ...grouping import distinct, group_by
from ...results.identity import About, Run, Source
from ...results.model import Point
from ...results.study import Study
from ..document import Band, Block, Cell, Code, Paragraph, Section, Table

_CHECKS = {"openssl": "against OpenSSL", "known-answer": "against known answers",
           "round-trip": "by a round trip", "checked": "by its properties", "none": "not verified"}
_VARIANT_NAMES = {"oaep_hash": "OAEP hash", "gcm_iv": "GCM IV", "operate": "a visit's operation"}
_CONTEXT_NAMES = {
    "description": "Description",
    "date": "Date", "suite": "Suite", "host_name": "Host", "cpu_model": "Processor",
    "usable_cores": "Usable cores", "kernel": "Kernel", "governor": "Frequency governor",
    "ranks": "Client processes", "oaep_hash": "Agreed OAEP hash",
    "p11bench_version": "p11bench version",
    "window_scale": "Share of each window that the time budget left",
}
# Shown another way, or of no use to a reader. Any other key is the user's own, and is shown.
_UNLISTED_CONTEXT = frozenset({
    "command", "complete", "p11bench_schema", "plan_digest", "executable", "num_cpus",
    "mhz_per_cpu", "cpu_scaling_enabled", "library_build_type", "library_version",
    "json_schema_version", "aslr_enabled",
})
_SOURCE_NAMES = {
    "kind": "Kind", "spec": "Given as", "library": "Library", "library_version": "Library version",
    "module_path": "Module", "cryptoki_version": "PKCS#11 version", "token": "Token",
    "manufacturer": "Manufacturer", "model": "Model", "firmware": "Firmware", "serial": "Serial",
    "slot_description": "Slot", "transport": "Transport", "role": "Role",
    "hardware": "Claims to be hardware", "high_availability": "High availability",
    "max_sessions": "Most sessions", "protocol": "Protocol", "address": "Address",
    "server_version": "Server version", "key_manager": "Key manager",
    "kmip_version": "KMIP version", "http_version": "HTTP version", "tls_version": "TLS version",
    "tls_cipher": "TLS cipher",
}


def _variants(points: Sequence[Point]) -> dict[str, str]:
    found = group_by((each for point in points for row in point.rows
                      for each in row.variant.items()), lambda each: each[0])
    return {key: " or ".join(sorted({value for _, value in own})) for key, own in found.items()}


def _facts(values: dict[str, str], names: dict[str, str]) -> list[tuple[str, str]]:
    return [(names.get(key, key), values[key]) for key in names | values if values.get(key)]


def _band(title: str, facts: Sequence[tuple[str, str]], about: About = ()) -> Band:
    return Band(title, [[Cell(name), Cell(value)] for name, value in facts], about)


def _by_algorithm(values: dict[str, str]) -> str:
    """`values` is keyed by algorithm."""
    return "; ".join(f"{value} ({', '.join(algorithms)})"
                     for value, algorithms in group_by(values, values.__getitem__).items())


def _source_band(source: Source, points: Sequence[Point]) -> Band:
    facts = _facts({key: value for key, value in source.details.items()
                    if key not in ("name", "given_name", "run", "in_process", "service",
                                   "throwaway")},
                   _SOURCE_NAMES)
    facts.append(("Start-up", ", ".join(f"{step} {units.duration(time)}"
                                        for step, time in source.start_up_us.items())))
    facts.append(("Key storage", ", ".join(filter(None, distinct(
        point.case.series.key_storage(point.case.work.algorithm) for point in points)))))
    used = {algorithm: _variants(own) for algorithm, own in
            group_by(points, lambda point: point.case.work.algorithm).items()}
    for key in distinct(key for own in used.values() for key in own):
        facts.append((f"Variant: {_VARIANT_NAMES.get(key, key.replace('_', ' '))}", _by_algorithm(
            {algorithm: own[key] for algorithm, own in used.items() if key in own})))
    fallbacks = {what: why for point in points for row in point.rows
                 for what, why in row.fallbacks.items()}
    facts += [(f"Fell back on {what}", why) for what, why in fallbacks.items()]
    checks = distinct(row.verified for point in points for row in point.rows if row.verified)
    facts.append(("Output verified", ", ".join(_CHECKS.get(check, check) for check in checks)))
    counted = [point for point in points
               if point.samples("checked_outputs") and not point.case.work.is_part]
    if counted:
        checked, requests = (units.exact(sum(point.total(count) for point in counted))
                             for count in ("checked_outputs", "requests"))
        facts.append(("Outputs checked", f"{checked} of {requests}"))
    if source.is_service and counted:
        busiest = max(max(point.samples("cpu_utilization"), default=0) for point in counted)
        facts += [("Reconnections",
                   units.exact(sum(point.total("reconnections") for point in counted))),
                  ("Most of the client's CPU used", f"{busiest:.0%}")]
    return _band(f"Source {source.label}", [fact for fact in facts if fact[1]], (source,))


def _run_blocks(run: Run, points: dict[tuple[Run, Source], list[Point]]) -> list[Block]:
    if "p11bench_schema" not in run.context:
        return [Paragraph(f"{run.file_name} is from elsewhere, and does not say how it was made.")]
    facts = _facts({key: value for key, value in run.context.items()
                    if key not in _UNLISTED_CONTEXT}, _CONTEXT_NAMES)
    if len(run.hosts) > 1:
        facts.append(("Client hosts", units.listed(distinct(run.hosts))))
    bands = [_band("Run", facts),
             *(_source_band(source, points.get((run, source), [])) for source in run.sources)]
    blocks: list[Block] = [Table(run.file_name + ("" if run.complete else " (partial)"), [], bands,
                                 text_columns=2)]
    if run.context.get("command"):
        blocks.append(Code(run.context["command"]))
    return blocks


def method(study: Study, runs: Sequence[Run] = ()) -> Section:
    """Of `runs`, or of all."""
    results = study.results
    points = group_by(results.points + results.partial,
                      lambda point: (point.run, point.case.series.source))
    return Section("How it was measured",
                   [block for run in runs or results.runs for block in _run_blocks(run, points)])
