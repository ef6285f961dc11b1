"""Writes the report's folder without harming anything else in it."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..inputs import InputError

MANIFEST = ".p11bench-report"
_MANIFEST_HEADER = "# Written by p11bench report. The next report here replaces these files."
_REPORT_FILE = re.compile(
    r"index\.html|report\.md|(results|capacity|peaks|timeline|outages|trend)\.csv"
    r"|charts/[a-z0-9-]+\.(svg|png)")


class ReportFolder:
    """Only files that the manifest lists as an earlier report's are replaced or removed."""

    def __init__(self, path: Path, names: Iterable[str]) -> None:
        """Checks that `names` can be written, before any time is spent on drawing."""
        self._path = path
        try:
            self._earlier = self._read_manifest()
            for name in names:
                if name not in self._earlier and os.path.lexists(path / name):
                    raise self._in_the_way(name)
            (path / "charts").mkdir(parents=True, exist_ok=True)
            self._write_manifest(self._earlier)
        except OSError as error:
            raise self._unwritable(error) from error

    def write(self, files: Mapping[str, bytes]) -> None:
        try:
            # Listed first, so that the next report recognises what an interrupted one left.
            self._write_manifest(self._earlier | set(files))
            for name in self._earlier:
                (self._path / name).unlink(missing_ok=True)
            for name, content in files.items():
                (self._path / name).write_bytes(content)
            self._write_manifest(files)
        except OSError as error:
            raise self._unwritable(error) from error

    def _read_manifest(self) -> set[str]:
        if not os.path.lexists(self._path / MANIFEST):
            return set()
        lines = (self._path / MANIFEST).read_text("utf-8", errors="replace").splitlines()
        if lines[:1] != [_MANIFEST_HEADER]:
            raise self._in_the_way(MANIFEST)
        return {line for line in lines if _REPORT_FILE.fullmatch(line)}

    def _write_manifest(self, names: Iterable[str]) -> None:
        (self._path / MANIFEST).write_text("\n".join([_MANIFEST_HEADER, *sorted(names), ""]))

    def _in_the_way(self, name: str) -> InputError:
        return InputError(f"{self._path / name} exists and is not from an earlier report; move it, "
                          "or choose another --out")

    def _unwritable(self, error: OSError) -> InputError:
        return InputError(f"cannot write {error.filename or self._path}: {error.strerror}; "
                          "--out must be a folder that you can write to")
