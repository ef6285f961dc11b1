"""What all readers of users' files share."""

import codecs
import unicodedata
from pathlib import Path

_DIRECTION_OVERRIDES = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
_UNPRINTABLE_CATEGORIES = frozenset({"Cc", "Cs", "Cn", "Zl", "Zp"})


class InputError(Exception):
    """Wrong usage or a bad file. The message names the cause."""


def printable(text: str) -> str:
    """Spells out the characters that could steer a terminal or break a line or an XML file."""
    if text.isprintable():
        return text
    return "".join(
        ascii(char)[1:-1]
        if char in _DIRECTION_OVERRIDES or unicodedata.category(char) in _UNPRINTABLE_CATEGORIES
        else char
        for char in text
    )


def read_text(path: Path) -> str:
    """Reads UTF-8, or what Windows programs save: UTF-16 with a BOM, or Windows-1252."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", errors="replace")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252", errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is not a text file; save it as JSON or CSV")
    if not text.strip():
        raise InputError(f"{path} is empty")
    return text
