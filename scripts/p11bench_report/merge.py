"""Joins results files and references into one set, telling equal source names apart."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from .grouping import distinct, group_by
from .identity import Source
from .inputs import InputError, printable
from .joining import joined
from .model import Results
from .reference import read_reference
from .results_file import read_results


def read_all(results_paths: Sequence[Path], reference_paths: Sequence[Path] = (),
             baseline: str | None = None, join: bool = True) -> Results:
    """Without `join`, each file's sources are its own even if they only add cases to another's."""
    parts = [read_results(path) for path in results_paths]
    parts = joined(parts) if join else parts
    works = [point.case.work for part in parts for point in part.points]
    parts += [read_reference(path, works) for path in reference_paths]
    for path, count in Counter(p.resolve() for p in (*results_paths, *reference_paths)).items():
        if count > 1:
            raise InputError(f"{path} is given twice")
    merged = Results()
    for part in parts:
        merged.runs += part.runs
        merged.sources = distinct(merged.sources + part.sources)
        merged.points += part.points
        merged.peak_runs += part.peak_runs
        merged.partial += part.partial
        merged.skipped += part.skipped
        merged.failed += part.failed
        merged.source_failures += part.source_failures
        merged.capacities += part.capacities
        merged.bottlenecks += part.bottlenecks
        merged.ratios |= part.ratios
        merged.load_tests += part.load_tests
        merged.claims += part.claims
    _tell_apart(merged.sources)
    if baseline is not None:
        first = find_source(merged.sources, baseline, "--baseline")
        merged.sources.sort(key=lambda source: source is not first)
    return merged


def find_source(sources: Sequence[Source], label: str, asked_by: str) -> Source:
    for source in sources:
        if source.label == label:
            return source
    known = ", ".join(f"'{source.label}'" for source in sources) or "none"
    raise InputError(f"{asked_by}: no source is named '{label}'; the sources are {known}")


def _tell_apart(sources: Sequence[Source]) -> None:
    """Adds the file's name to a source's, or its folder's where the files are named alike."""
    for name, namesakes in group_by(sources, lambda source: source.name).items():
        if len(namesakes) == 1:
            continue
        paths = [source.run.path.absolute() for source in namesakes]
        choices = ([path.stem for path in paths], [path.parent.name for path in paths],
                   [str(source.run.path) for source in namesakes])
        tags = next((tags for tags in choices if len(set(tags)) == len(tags)), choices[-1])
        for source, tag in zip(namesakes, tags):
            source.label = f"{name} ({printable(tag)})"
