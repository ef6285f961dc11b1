"""The files that compare's --out names: their formats, and writing them without harm."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .inputs import InputError

_BY_SUFFIX = {".json": "json", ".md": "markdown", ".xml": "junit", ".txt": "text"}
# Looked for as text, so that a results file that is damaged or in CSV is spared too.
_RESULTS = re.compile(rb'\A[^\x20-\x7e]*\s*\{.*"p11bench_schema"\s*:|^name,iterations,real_time,',
                      re.DOTALL | re.MULTILINE)


class Output(NamedTuple):
    path: Path
    format: str

    def write(self, text: str) -> None:
        try:
            self.path.write_text(text + "\n", "utf-8")
        except OSError as error:
            raise InputError(f"--out: cannot write {self.path}: {error.strerror}") from error


def plan_outputs(names: Sequence[str], chosen_format: str | None) -> list[Output]:
    """Checks every file before any is written. The inputs are results files, and so are safe."""
    if chosen_format and len(names) > 1:
        raise InputError("--format goes with one --out; with several, leave it out and end their "
                         "names in .json, .md, .xml or .txt")
    outputs: dict[str, Output] = {}
    for name in names:
        if name in ("", "-"):
            raise InputError("--out needs a file's name; leave it out to print to the terminal")
        path = Path(name)
        _check(path)
        file_format = chosen_format or _BY_SUFFIX.get(path.suffix.lower())
        if not file_format:
            raise InputError(f"--out: the name {name} does not tell its format; end it in .json, "
                             ".md, .xml or .txt, or add --format")
        if os.path.realpath(path) in outputs:
            raise InputError(f"--out: {name} is given twice")
        outputs[os.path.realpath(path)] = Output(path, file_format)
    return list(outputs.values())


def _check(path: Path) -> None:
    try:
        # Without its zero bytes, UTF-16 reads as the same text.
        if path.is_file() and _RESULTS.search(path.read_bytes().replace(b"\0", b"")):
            raise InputError(f"--out: {path} holds p11bench results, which compare never "
                             "overwrites; choose another name")
        problem = ("it is a folder" if path.is_dir()
                   else f"there is no folder {path.parent}" if not path.parent.is_dir()
                   else "" if os.access(path if path.exists() else path.parent, os.W_OK)
                   else "Permission denied")
    except OSError as error:
        problem = str(error.strerror)
    if problem:
        raise InputError(f"--out: cannot write {path}: {problem}")
