"""Names for works, series and loads, the same in every table and chart."""

from collections import Counter
from collections.abc import Iterable, Sequence

from .. import units
from .identity import Case, Part, Series, Setup, Work
from .model import THROUGHPUT
from .timeline import LevelChange, Outage

LOAD_NAMES = {"burst": "bursts", "users": "sustained users", "rate": "offered rate"}
LEVEL_HEADINGS = {"burst": "Requests at once", "users": "Users",
                  "rate": "Offered requests a second"}


def _joined(*parts: object) -> str:
    return ", ".join(str(part) for part in parts if part)


def key_size(work: Work) -> str:
    return work.parameter_set or (f"{work.key_bits}-bit" if work.key_bits else "")


def sizes_label(work: Work) -> str:
    return " ".join(filter(None, [key_size(work),
                                  units.size(work.payload_bytes) if work.payload_bytes else ""]))


def share_label(share: float) -> str:
    return f"{100 * share:.3g}%"


def mix_definitions(works: Iterable[Work]) -> list[str]:
    """What each mix is made of. Everywhere else it goes by its id alone."""
    found = {work.subject: work.mix.ingredients for work in works
             if work.mix and work.mix.ingredients}
    return [f"{name} is " + units.listed([
        f"{share_label(share)} {algorithm} {operation}" + (f" ({size})" if size else "")
        for share, algorithm, operation, size in ingredients]) + "."
        for name, ingredients in found.items()]


def work_label(work: Work) -> str:
    """Leaves out the fields that are empty or zero, so a blanked work names a group."""
    return (f"{work.workload}: " if work.workload else "") + _joined(
        work.subject if work.mix and not work.is_part
        else work.algorithm if work.has_steps else f"{work.algorithm} {work.operation}".strip(),
        key_size(work),
        work.payload_bytes and units.size(work.payload_bytes),
        work.chunk_bytes and f"chunks of {units.size(work.chunk_bytes)}",
        work.batch > 1 and f"batches of {units.exact(work.batch)}",
        work.aad_bytes and f"{units.size(work.aad_bytes)} AAD",
        work.documents * work.fields > 1
        and f"{units.counted(work.documents, 'document')} of {units.counted(work.fields, 'field')}",
        work.population and f"{units.counted(work.population, 'key')} kept",
        work.keys > 1 and units.counted(work.keys, "key"),
        work.key_choice != "uniform" and work.key_choice,
        work.mix and work.is_part and f"in {work.subject}",
        work.think_us and f"{units.exact_duration(work.think_us)} think time",
        work.arrivals and f"{work.arrivals} arrivals",
        work.most_in_flight and f"at most {units.exact(work.most_in_flight)} in flight",
    )


def part_label(part: Part, whole: Series) -> str:
    """Without the load, and with only those settings that the whole does not have."""
    task = part.work._replace(mix=None, workload="", think_us=0, arrivals="", most_in_flight=0)
    shared = _setup_words(whole.setup)
    return _joined(work_label(task), *(
        word for word in _setup_words(part.series.setup._replace(mix_setup=""))
        if word not in shared))


def part_names(parts: Sequence[Part], whole: Series) -> dict[Part, str]:
    """With sizes and settings only where the names alone would be the same."""
    names = {part: f"{part.work.algorithm} {part.work.operation}" for part in parts}
    counts = Counter(names.values())
    return {part: name if counts[name] == 1 else part_label(part, whole)
            for part, name in names.items()}


def _setup_words(setup: Setup) -> tuple[object, ...]:
    return (
        setup.key_storage not in ("", "session") and f"{setup.key_storage} keys",
        setup.key_lookup not in ("", "once") and f"{setup.key_lookup} lookup",
        setup.added_rtt_us and f"+{units.exact_duration(setup.added_rtt_us)} simulated",
        setup.chosen_hash,
        setup.api not in ("", "classic") and f"{setup.api} API",
        setup.processes > 1 and f"{setup.processes} processes",
        setup.mix_setup and f"its mix with {setup.mix_setup}",
    )


def setup_label(setup: Setup) -> str:
    """Only what is not the default."""
    return _joined(*_setup_words(setup))


def series_label(series: Series) -> str:
    return _joined(series.source.label, setup_label(series.setup))


def level_label(load: str, level: float) -> str:
    if load == "burst":
        return f"burst of {units.exact(level)}"
    return units.counted(level, "user") if load == "users" else f"{units.exact(level)}/s offered"


def levels_label(load: str, levels: Sequence[float]) -> str:
    if len(levels) == 1:
        return level_label(load, levels[0])
    # No thousands separators, which would read as more loads.
    numbers = units.listed([units.exact(level).replace(",", "") for level in levels])
    return {"burst": f"bursts of {numbers}", "users": f"{numbers} users"}.get(
        load, f"{numbers}/s offered")


def case_label(case: Case) -> str:
    """Without the series."""
    return _joined(work_label(case.work), case.level and level_label(case.work.load, case.level))


def outage_length(outage: Outage) -> str:
    return ("≥ " if outage.ongoing or outage.began_earlier else "") + units.span(outage.length_us)


def change_values(change: LevelChange) -> list[str]:
    """Before and after."""
    unit = units.rate if change.figure == THROUGHPUT else units.duration
    return [unit(change.before), unit(change.after)]


def change_label(change: LevelChange) -> str:
    return " to ".join(change_values(change))


def time_heading(work: Work) -> str:
    return "Burst time" if work.load == "burst" else "Mean latency"


def key_storage_label(series: Series, work: Work) -> str:
    """Stated beside every ratio, since token keys can be many times slower than session keys."""
    if series.setup.key_storage:
        return f"{series.key_storage(work.algorithm)} keys"
    return "in-memory keys" if series.source.in_process else ""


def transience_label(work: Work) -> str:
    """Follows a figure that was not shown to last."""
    return " in bursts" if work.load == "burst" else " for a time"
