"""Prints the manual page: a template filled in with `p11bench --help-all`.

Usage: manual.py TEMPLATE P11BENCH VERSION
"""

import itertools
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

FLAG = re.compile(r"  (--[\w-]+)(=\S+)?$")
HEADING = re.compile(r"[A-Z].*:$")


def escape(text: str) -> str:
    for plain, roff in (("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq")):
        text = text.replace(plain, roff)
    # The zero-width prefix keeps a leading dot from reading as a request.
    return r"\&" + text


def render_section(lines: list[str]) -> list[str]:
    """Flags become tagged paragraphs; other indented text keeps its layout."""
    roff: list[str] = []
    for filled, group in itertools.groupby(lines, lambda s: bool(s.strip())):
        if not filled:
            continue
        block = list(group)
        prose = list(itertools.takewhile(lambda s: not FLAG.match(s), block))
        if any(line.startswith(" ") for line in prose):
            table = textwrap.dedent("\n".join(prose)).splitlines()
            roff += [".PP", ".nf", *map(escape, table), ".fi"]
        elif prose:
            roff += [".PP", *map(escape, prose)]
        for line in block[len(prose):]:
            if flag := FLAG.match(line):
                name, value = escape(flag[1]), escape(flag[2] or "")
                roff += [".TP", rf"\fB{name}\fI{value}\fR"]
            else:
                roff.append(escape(line.strip()))
    return roff


def render(help_text: str) -> str:
    lines: list[str] = []
    sections: dict[str, list[str]] = {"DESCRIPTION": lines}
    for line in help_text.splitlines():
        if HEADING.match(line):
            title = "SYNOPSIS" if line == "Usage:" else line[:-1].upper()
            lines = sections.setdefault(title, [])
        else:
            lines.append(line)
    roff: list[str] = []
    for title, text in sections.items():
        if body := render_section(text):
            roff += [f".SH {escape(title)}", *body]
    if ".TP" not in roff or "SYNOPSIS" not in sections:
        sys.exit("manual.py: found no usage or no flags in p11bench --help-all")
    return "\n".join(roff)


def main() -> None:
    template, program, version = sys.argv[1:]
    help_text = subprocess.check_output(
        [os.path.abspath(program), "--help-all"], encoding="utf-8"
    )
    page = Path(template).read_text(encoding="utf-8")
    page = page.replace("@VERSION@", version)
    print(page.replace("@HELP@", render(help_text)), end="")


if __name__ == "__main__":
    main()
