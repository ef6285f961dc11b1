"""Reads the identity fields, which every entry about a case has."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .identity import Case, Ingredient, Mix, Part, Run, Series, Setup, Source, Work
from .json_object import JsonObject
from .labels import sizes_label
from .limits import Limit, parse_limit


class Identities:
    """Of one file. `entries` are searched for its mixes, which only their wholes spell out."""

    def __init__(self, sources: dict[str, Source], runs: Sequence[Run],
                 entries: Iterable[JsonObject]) -> None:
        self._sources, self.runs = sources, runs
        self._mixes: dict[str, Mix] = {}
        for entry in entries:
            if "parts" in entry.values and (mix_id := entry.text("mix_id")) not in self._mixes:
                self._mixes[mix_id] = Mix(mix_id, _ingredients(entry))

    def source(self, entry: JsonObject) -> Source:
        source = self._sources.get(entry.text("source"))
        if source is None:
            raise entry.wrong("source", "one of context.sources")
        return source

    def series(self, entry: JsonObject) -> Series:
        return _series(self.source(entry), entry, entry)

    def work(self, entry: JsonObject) -> Work:
        mix_id = entry.text("mix_id", "")
        return _work(entry, entry, self._mixes.get(mix_id, Mix(mix_id)) if mix_id else None)

    def case(self, entry: JsonObject) -> Case:
        work = self.work(entry)
        level = entry.number("offered_rate" if work.load == "rate" else "concurrency")
        return Case(self.series(entry), work, level)

    def parts(self, whole: JsonObject) -> list[Part]:
        """Empty unless the entry is about the whole of a mix."""
        return [Part(_series(self.source(whole), part, whole),
                     _work(part, whole, self.work(whole).mix), part.text("name"), share,
                     _own_limits(part))
                for part, share in _with_shares(whole)]


def run_of(entry: JsonObject, runs: Sequence[Run]) -> Run:
    if entry.whole("run", 0) >= len(runs):
        raise entry.wrong("run", "one of runs")
    return runs[entry.whole("run", 0)]


def _with_shares(whole: JsonObject) -> list[tuple[JsonObject, float]]:
    parts = whole.children("parts")
    for part in parts:
        if not part.number("weight"):
            raise part.wrong("weight", "above zero")
    total = sum(part.number("weight") for part in parts)
    return [(part, part.number("weight") / total) for part in parts]


def _ingredients(whole: JsonObject) -> tuple[Ingredient, ...]:
    works = [(_work(part, whole, None), share) for part, share in _with_shares(whole)]
    return tuple(sorted(
        (Ingredient(share, work.algorithm, work.operation, sizes_label(work))
         for work, share in works), key=lambda each: (-each.share, each)))


def _own_limits(part: JsonObject) -> tuple[Limit, ...]:
    return tuple(parse_limit(str(text)) for text in part.array("part_slo"))


def _series(source: Source, task: JsonObject, case: JsonObject) -> Series:
    """`task` is `case` itself, or one of the parts that it lists."""
    storage = task.text("key_storage", "")
    asked = task.text("key_storage_asked", storage)
    if asked != storage:
        source.stored_as[task.text("algorithm"), asked] = storage
    # Defaults are left out of the file, so only the source tells one from "cannot have any".
    return Series(source, Setup(
        asked, task.text("key_lookup", ""),
        None if source.in_process else task.number("added_rtt_us", 0),
        task.text("oaep_hash", ""), case.whole("processes", 1),
        task.text("api", "" if source.in_process else "classic"),
        task.text("mix_setup", "").replace(",", " ")))


def _work(task: JsonObject, case: JsonObject, mix: Mix | None) -> Work:
    load = case.text("load")
    if load not in ("burst", "users", "rate"):
        raise case.wrong("load", "burst, users or rate")
    return Work(
        task.text("algorithm"), task.text("operation"), task.whole("key_bits"),
        task.whole("payload_bytes"), load,
        workload=case.text("workload", ""), parameter_set=task.text("parameter_set", ""),
        aad_bytes=task.whole("aad_bytes", 0), think_us=case.number("think_us", 0),
        arrivals=case.text("arrivals", ""),
        most_in_flight=case.whole("concurrency", 0) if load == "rate" else 0,
        documents=task.whole("documents", 0), fields=task.whole("fields", 0),
        population=task.whole("population", 0), chunk_bytes=task.whole("chunk_bytes", 0),
        keys=task.whole("keys", 1), key_choice=task.text("key_choice", "uniform"), mix=mix,
        batch=task.whole("batch", 1),
    )
