"""The gate's findings as JUnit XML, which most CI systems show as a list of tests."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from . import gate_words
from .gate_findings import Difference, FailOn, Finding, Findings, Note
from .gate_text import conditions
from .inputs import printable

_SUITE = "p11bench compare"


class _Test(NamedTuple):
    """Its names hold no measured value, so a CI system can follow it from run to run."""

    classname: str
    name: str
    element: str  # "failure", "skipped", or empty for a pass.
    kind: str
    message: str


def _sentence(difference: Difference) -> str:
    cells = gate_words.cells(difference)
    details = [cells.change, cells.time,
               difference.change.log_half_width and f"95% interval {cells.interval}"]
    return (f"{cells.verdict}: the {cells.figure} went from {cells.base} to {cells.new} "
            f"({'; '.join(each for each in details if each)})."
            + (f" It is inconclusive because {gate_words.DOUBTS[difference.doubt]}"
               if difference.doubt else ""))


def _of_note(note: Note, element: str, kind: str) -> _Test:
    name = note.subject.label + (f": {note.metric}" if note.metric else "")
    return _Test(note.series, name, element, kind,
                 f"{kind.replace('-', ' ')}: {note.reason or gate_words.NOT_IN_NEW}")


def _tests(findings: Findings) -> Iterator[_Test]:
    missing, inconclusive = ("failure" if each in findings.fail_on else "skipped"
                             for each in (FailOn.MISSING, FailOn.INCONCLUSIVE))
    elements = {Finding.REGRESSION: "failure", Finding.INCONCLUSIVE: inconclusive}
    for each in findings.differences:
        yield _Test(each.series, f"{each.case}: {each.metric}", elements.get(each.verdict, ""),
                    each.verdict.value.lower(), _sentence(each))
    yield from (_of_note(note, "failure", "now-failing") for note in findings.newly_failing)
    yield from (_of_note(note, missing, "missing") for note in findings.missing)
    if findings.new_is_partial:
        yield _Test(_SUITE, "NEW's run finished", missing, "interrupted",
                    "NEW's run was interrupted or is still going.")


def as_junit(findings: Findings, threshold: float) -> str:
    tests = list(_tests(findings))
    results = Counter(test.element for test in tests)
    totals = {"name": _SUITE, "tests": str(len(tests)), "failures": str(results["failure"]),
              "errors": "0", "skipped": str(results["skipped"]), "time": "0"}
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals)
    properties = SubElement(suite, "properties")
    for name, value in (("verdict", gate_words.verdict_word(findings)),
                        ("threshold", f"{threshold * 100:g}%"),
                        ("base", str(findings.runs[0].path)), ("new", str(findings.runs[1].path))):
        SubElement(properties, "property", name=name, value=printable(value))
    seen: Counter[tuple[str, str]] = Counter()
    for test in tests:
        # Labels leave out defaults, so two cases can share one. CI systems would merge them.
        seen[test.classname, test.name] += 1
        count = seen[test.classname, test.name]
        case = SubElement(suite, "testcase", classname=printable(test.classname), time="0",
                          name=printable(test.name) + (f" ({count})" if count > 1 else ""))
        message = printable(test.message)
        if test.element == "failure":
            SubElement(case, "failure", type=test.kind, message=message).text = message
        elif test.element:
            SubElement(case, "skipped", message=message)
        else:
            SubElement(case, "system-out").text = message
    SubElement(suite, "system-out").text = "\n".join(map(printable, [
        gate_words.verdict_line(findings, threshold), gate_words.why(findings), "",
        *conditions(findings), *map(gate_words.note_line, findings.capacity_changes),
        *findings.mixes, *gate_words.explanations(findings)]))
    indent(root)
    # Character references keep it right whatever the encoding of the terminal that it goes to.
    body: bytes = tostring(root, "us-ascii")
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + body.decode()
