"""What tells cases apart: a series (who), a work (what) and a level (how much load)."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple, Union

from ..inputs import printable
from .limits import Limit

_IN_STEPS = ("session", "login", "visit")


@dataclass(eq=False)
class Run:
    """One input file. `context` holds its plain values, as text."""

    path: Path
    context: dict[str, str] = field(default_factory=dict)
    complete: bool = True
    hosts: list[str] = field(default_factory=list)
    sources: list["Source"] = field(default_factory=list)

    @property
    def file_name(self) -> str:
        return printable(self.path.name)

    @property
    def date(self) -> datetime:
        # Before Python 3.11, the Z is not taken.
        date = datetime.fromisoformat(self.context["date"].replace("Z", "+00:00"))
        return date.astimezone(timezone.utc)

    @property
    def machine(self) -> tuple[str | None, ...]:
        return tuple(self.context.get(key) for key in ("host_name", "cpu_model", "usable_cores"))


@dataclass(eq=False)
class Source:
    """`name` is the file's, and `label` is unique in a report. `run` is the first that has it."""

    name: str
    label: str
    kind: str
    run: Run
    details: dict[str, str] = field(default_factory=dict)
    in_process: bool = False
    is_service: bool = False
    # The storage that the token gave, by algorithm and the storage asked for, where they differ.
    stored_as: dict[tuple[str, str], str] = field(default_factory=dict)
    start_up_us: dict[str, float] = field(default_factory=dict)  # By step.

    @property
    def is_reference(self) -> bool:
        return self.kind == "reference"


class Setup(NamedTuple):
    """The identity fields that some sources lack. Empty text and None mean absent."""

    key_storage: str = ""  # As asked for; Series.key_storage has what the token gave.
    key_lookup: str = ""
    added_rtt_us: float | None = None
    chosen_hash: str = ""
    processes: int = 1
    api: str = ""
    mix_setup: str = ""  # Of a part: the settings of its whole that it does not have itself.


class Series(NamedTuple):
    source: Source
    setup: Setup = Setup()

    def key_storage(self, algorithm: str) -> str:
        asked = self.setup.key_storage
        return self.source.stored_as.get((algorithm, asked), asked)

    def without_delay(self) -> "Series":
        return Series(self.source, self.setup._replace(added_rtt_us=None))


class Ingredient(NamedTuple):
    share: float  # Of the requests.
    algorithm: str
    operation: str
    size: str  # Of the key and the payload, in words.


@dataclass(frozen=True)
class Mix:
    """The id is a digest of the parts and their shares, so it alone tells mixes apart."""
    id: str
    ingredients: tuple[Ingredient, ...] = field(default=(), compare=False)  # Largest share first.


class Work(NamedTuple):
    """The identity fields that must agree for two figures to be compared."""

    algorithm: str
    operation: str
    key_bits: int
    payload_bytes: int
    load: str
    workload: str = ""
    parameter_set: str = ""
    aad_bytes: int = 0
    think_us: float = 0
    arrivals: str = ""
    most_in_flight: int = 0
    documents: int = 0
    fields: int = 0
    population: int = 0
    chunk_bytes: int = 0
    keys: int = 1
    key_choice: str = "uniform"
    mix: Mix | None = None  # Of a whole and of its parts alike.
    batch: int = 1

    @property
    def is_part(self) -> bool:
        """A part of a mix or a step of a request, whose throughput is not its own speed."""
        if self.mix:
            return self.algorithm != "mix"
        return self.algorithm in ("key-lifecycle", *_IN_STEPS) and self.operation != "all"

    @property
    def has_steps(self) -> bool:
        return self.algorithm in _IN_STEPS and not self.is_part

    @property
    def subject(self) -> str:
        """Names the group that it is listed in, which keeps a part with its mix."""
        return f"mix {self.mix.id}" if self.mix else self.algorithm


# The works and sources that a part of a report is about.
About = tuple[Union[Work, Source], ...]


class Case(NamedTuple):
    series: Series
    work: Work
    level: float  # The burst's size, the users, or the offered rate.


class Part(NamedTuple):
    """Some of a case's requests, or a step of each, with rows of its own."""

    series: Series
    work: Work
    name: str
    share: float  # Of the requests. 0 for a step.
    limits: tuple[Limit, ...] = ()  # Its own, which replace the whole's.


def setup_order(setup: Setup) -> tuple[str, str, float, str, str, str]:
    """Puts the defaults (session keys, found once, no added delay) first."""
    return (setup.key_storage, setup.key_lookup, setup.added_rtt_us or 0, setup.chosen_hash,
            setup.api, setup.mix_setup)
