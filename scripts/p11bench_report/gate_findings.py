"""What the gate found, as data that every output format is written from."""

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from .changes import Change
from .grouping import distinct
from .identity import Case, Run, Series, Source, Work
from .intervals import Estimate
from .labels import case_label, series_label, work_label
from .limits import Limit
from .setups import SetupChange

SIDES = ("BASE", "NEW")


class Finding(Enum):
    REGRESSION = "REGRESSION"
    INCONCLUSIVE = "inconclusive"
    IMPROVED = "improved"
    UNCHANGED = "within threshold"


class Doubt(Enum):
    """Why a figure is inconclusive."""

    NOISE = "noise"
    CLIENT = "client"
    LOWER_BOUND = "lower-bound"


class FailOn(Enum):
    """What fails the gate only on request."""

    MISSING = "missing"
    INCONCLUSIVE = "inconclusive"


class Subject(NamedTuple):
    """A case on one side or, with a limit, a capacity."""

    series: Series
    work: Work
    level: float = 0  # 0 for a capacity, and for a search that never began.
    name: str = ""  # In the results file.
    limit: Limit | None = None

    @property
    def label(self) -> str:
        if self.limit is None:
            return case_label(Case(self.series, self.work, self.level))
        return f"{work_label(self.work)}, capacity at {self.limit.flag or self.limit}"


def pair_label(before: Series, after: Series) -> str:
    return " -> ".join(distinct([series_label(before), series_label(after)]))


@dataclass
class Difference:
    """One metric of one case on both sides. Each pair is BASE's, then NEW's."""

    subjects: tuple[Subject, Subject]
    metric: str
    base: float
    new: float
    change: Change
    added_us: Estimate | None  # To the time of a burst or a request.
    lower_bounds: tuple[bool, bool]
    disturbed: tuple[bool, bool]  # The client may have made it worse than it is.
    had_outage: tuple[bool, bool]
    verdict: Finding = Finding.INCONCLUSIVE
    doubt: Doubt | None = None

    @property
    def series(self) -> str:
        return pair_label(self.subjects[0].series, self.subjects[1].series)

    @property
    def case(self) -> str:
        return self.subjects[1].label


class Note(NamedTuple):
    """About a case, or one figure of it, that has no Difference to tell it."""

    subject: Subject
    reason: str = ""
    metric: str = ""
    is_missing: bool = False  # BASE measured it, and the gate could not judge NEW by it.

    @property
    def series(self) -> str:
        return series_label(self.subject.series)


class VariantChange(NamedTuple):
    """A way of doing some algorithms. Empty text means that a side's rows lack the key."""

    key: str
    before: str
    after: str
    algorithms: list[str]


class SourcePair(NamedTuple):
    base: Source
    new: Source
    changes: list[SetupChange]
    variants: list[VariantChange]

    @property
    def label(self) -> str:
        return pair_label(Series(self.base), Series(self.new))


class Cause(NamedTuple):
    """One warning code on one side."""

    side: str
    sources: list[str]
    code: str
    cases: int
    message: str  # The first case's.
    messages_differ: bool


@dataclass
class Findings:
    runs: tuple[Run, Run]
    metrics: list[str]
    fail_on: frozenset[FailOn] = frozenset()
    differences: list[Difference] = field(default_factory=list)
    newly_failing: list[Note] = field(default_factory=list)
    only_in_base: list[Note] = field(default_factory=list)
    only_in_new: list[Note] = field(default_factory=list)
    not_compared: list[Note] = field(default_factory=list)
    capacity_changes: list[Note] = field(default_factory=list)  # These do not gate.
    pairs: list[SourcePair] = field(default_factory=list)
    warnings: list[Cause] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    mixes: list[str] = field(default_factory=list)  # What each is made of.

    def having(self, verdict: Finding) -> list[Difference]:
        return [each for each in self.differences if each.verdict is verdict]

    def count(self, verdict: Finding) -> int:
        return len(self.having(verdict))

    @property
    def missing(self) -> list[Note]:
        return [note for note in self.only_in_base + self.not_compared if note.is_missing]

    @property
    def new_is_partial(self) -> bool:
        """Such a run may lack repetitions even where it has every case."""
        return not self.runs[1].complete

    @property
    def failed_on(self) -> list[str]:
        """Why the gate fails, as the JSON output names it. Empty if it passes."""
        wants_all = FailOn.MISSING in self.fail_on
        return [reason for reason, applies in (
            ("regression", self.count(Finding.REGRESSION)),
            ("now-failing", self.newly_failing),
            ("missing", wants_all and self.missing),
            ("interrupted", wants_all and self.new_is_partial),
            ("inconclusive",
             FailOn.INCONCLUSIVE in self.fail_on and self.count(Finding.INCONCLUSIVE)),
        ) if applies]
