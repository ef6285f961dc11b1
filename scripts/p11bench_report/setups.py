"""What a source's set-up is called in plain words, and what differs between two of them."""

from typing import NamedTuple

from .grouping import distinct
from .identity import Run, Source

CONTEXT_NAMES = {
    "description": "Description",
    "date": "Date", "suite": "Suite", "host_name": "Host", "cpu_model": "Processor",
    "usable_cores": "Usable cores", "kernel": "Kernel", "governor": "Frequency governor",
    "ranks": "Client processes", "oaep_hash": "Agreed OAEP hash",
    "p11bench_version": "p11bench version",
    "window_scale": "Share of each window that the time budget left",
}
# Shown another way, or of no use to a reader. Any other key is the user's own, and is shown.
UNLISTED_CONTEXT = frozenset({
    "command", "complete", "p11bench_schema", "plan_digest", "executable", "num_cpus",
    "mhz_per_cpu", "cpu_scaling_enabled", "library_build_type", "library_version",
    "json_schema_version", "aslr_enabled",
})
SOURCE_NAMES = {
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
ABSENT = "not recorded"

_NOT_A_SETUP = UNLISTED_CONTEXT | {"date", "description", "dry_run"}
# The spec repeats the other details, and the two flags follow from the kind.
_NOT_A_DETAIL = frozenset({"name", "spec", "service", "in_process"})
# A throw-away token is made afresh for each run.
_NEW_EACH_RUN = frozenset({"serial", "slot_description"})
# The options of a spec that change how fast it goes and that no other field records.
_TUNING_OPTIONS = ("workers", "provider", "properties")


class SetupChange(NamedTuple):
    """`what` is in the reader's words. A side that lacks it has ABSENT."""

    what: str
    before: str
    after: str


def setup_changes(before: Source, after: Source) -> list[SetupChange]:
    """The sources' details first, then their runs'. Nothing that differs in every run."""
    return (_changes(_details(before), _details(after), SOURCE_NAMES)
            + _changes(_context(before.run), _context(after.run), CONTEXT_NAMES))


def _changes(before: dict[str, str], after: dict[str, str],
             names: dict[str, str]) -> list[SetupChange]:
    return [SetupChange(names.get(key, key), before.get(key) or ABSENT, after.get(key) or ABSENT)
            for key in names | before | after if before.get(key, "") != after.get(key, "")]


def _details(source: Source) -> dict[str, str]:
    left_out = _NOT_A_DETAIL | _NEW_EACH_RUN if source.kind == "softhsm" else _NOT_A_DETAIL
    details = {key: value for key, value in source.details.items() if key not in left_out}
    options = dict(option.partition("=")[::2] for option in
                   source.details.get("spec", "").partition("?")[2].split("&"))
    return details | {f"Option {name}": options.get(name, "not set") for name in _TUNING_OPTIONS}


def _context(run: Run) -> dict[str, str]:
    context = {key: value for key, value in run.context.items() if key not in _NOT_A_SETUP}
    if len(hosts := distinct(run.hosts)) > 1:
        context["host_name"] = ", ".join(sorted(hosts))
    # Absent when no time budget cut the windows.
    scale = context.get("window_scale", "1")
    try:
        context["window_scale"] = f"{float(scale):.0%}" if float(scale) else "the least allowed"
    except ValueError:
        pass
    return context
