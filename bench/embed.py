#!/usr/bin/env python3
"""Writes text files as C++ initializers, {"name", "content"}, to be #included."""

import sys
from pathlib import Path


def main(output: str, *inputs: str) -> None:
    entries = (
        f'{{"{path.stem}", R"embedded({path.read_text(encoding="utf-8")})embedded"}},\n'
        for path in map(Path, inputs)
    )
    Path(output).write_text("".join(entries), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
