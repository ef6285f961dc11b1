"""Runs clang-tidy over a build's own sources, many files at a time.

Usage: tidy.py BUILD_FOLDER

Nearly all of clang-tidy's time goes to third-party headers, so the files of a
folder are joined into as few translation units as their names allow.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ("bench", "src", "tests")

# The name in a definition at namespace scope, which clang-format leaves
# unindented. A name missed here costs time, never a finding: see check().
DEFINITION = re.compile(
    r"^(?:(?:class|struct|enum class|enum) (\w+)"
    r"|using (\w+) ="
    r"|(?!namespace)\w[^=(\n]*[ *&](\w+)(?:\(| =|\[|\{|;))",
    re.MULTILINE,
)


@dataclass
class Unit:
    flags: tuple[str, ...]
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def parsing_flags(command: str) -> tuple[str, ...]:
    """Keeps what changes how a file parses, less each target's own folder."""
    return tuple(
        word
        for word in shlex.split(command)
        if word.startswith(("-I", "-isystem", "-D", "-U", "-std=", "-pthread"))
        and not word.endswith(".p")
    )


def sources_in(compiled: Path) -> list[Path]:
    """The file itself, or those that one of Meson's unity files includes."""
    if not re.search(r"-unity\d+\.cpp$", compiled.name):
        return [compiled]
    included = re.findall(r"#include<(.*)>", compiled.read_text(encoding="utf-8"))
    return [(compiled.parent / name).resolve() for name in included]


def plan_units(build: Path) -> list[Unit]:
    flags_of: dict[Path, tuple[str, ...]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        for file in sources_in((build / entry["file"]).resolve()):
            if any(file.is_relative_to(ROOT / folder) for folder in FOLDERS):
                flags_of.setdefault(file, parsing_flags(entry["command"]))

    groups: dict[tuple[Path, tuple[str, ...]], list[Unit]] = defaultdict(list)
    for file, flags in sorted(flags_of.items()):
        text = file.read_text(encoding="utf-8")
        names = {"".join(match) for match in DEFINITION.findall(text)}
        units = groups[file.parent, flags]
        unit = next((u for u in units if u.names.isdisjoint(names)), None)
        if unit is None:
            unit = Unit(flags)
            units.append(unit)
        unit.files.append(file)
        unit.names |= names
    return [unit for units in groups.values() for unit in units]


def check(build: Path, flags: tuple[str, ...], files: list[Path]) -> str:
    """Returns clang-tidy's complaints, which are empty if it has none."""
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as joined:
        joined.writelines(f'#include "{file}"  // NOLINT\n' for file in files)
        joined.flush()
        config = f"--config-file={ROOT / '.clang-tidy'}"
        result = subprocess.run(
            ["clang-tidy", "--quiet", config, joined.name, "--", *flags],
            cwd=build,
            capture_output=True,
            text=True,
        )
    if result.returncode == 0:
        return ""
    if "[clang-diagnostic-error]" in result.stdout and len(files) > 1:
        # Perhaps the files only clash with one another.
        half = len(files) // 2
        print(f"Splitting {len(files)} files of {files[0].parent}", flush=True)
        parts = (files[:half], files[half:])
        return "".join(check(build, flags, part) for part in parts)
    return result.stdout or f"clang-tidy failed on {files}\n{result.stderr}"


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    units = sorted(plan_units(build), key=lambda unit: -len(unit.files))
    if not units:
        sys.exit(f"tidy.py: {build} compiles none of this project's files")
    files = sum(len(unit.files) for unit in units)
    print(f"{files} files in {len(units)} translation units", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = pool.map(lambda u: check(build, u.flags, u.files), units)
        complaints = "".join(results)
    print(complaints, end="")
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main())
