"""Typed access to JSON, with errors that say where in the file a value is wrong."""

from __future__ import annotations

import json
from typing import Any

from ..inputs import InputError, printable

# Far beyond any real figure, and keeps products and ratios of figures finite.
_SMALLEST, _LARGEST = 1e-40, 1e40


def is_figure(value: object) -> bool:
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        return False
    return value == 0 or _SMALLEST < value < _LARGEST


class JsonObject:
    """An accessor's `default` stands for an absent key; without one the key is required."""

    def __init__(self, value: object, place: str) -> None:
        if not isinstance(value, dict):
            raise InputError(f"{place} should be a JSON object")
        self.values: dict[str, Any] = value
        self.place = place

    def wrong(self, key: str, expected: str) -> InputError:
        if key not in self.values:
            return InputError(f"{self.place} has no '{key}'")
        found = json.dumps(self.values[key])
        shown = found if len(found) <= 40 else f"{found[:40]}..."
        return InputError(f"{self.place}: '{key}' should be {expected}, not {shown}")

    def text(self, key: str, default: str | None = None) -> str:
        value = self.values.get(key, default)
        if not isinstance(value, str):
            raise self.wrong(key, "text")
        return printable(value)

    def number(self, key: str, default: float | None = None) -> float:
        value = self.values.get(key, default)
        if not is_figure(value):
            raise self.wrong(key, "a finite number, zero or more")
        return float(value)

    def optional_number(self, key: str) -> float | None:
        return self.number(key) if key in self.values else None

    def whole(self, key: str, default: int | None = None) -> int:
        value = self.number(key, default)
        if not value.is_integer():
            raise self.wrong(key, "a whole number")
        return int(value)

    def flag(self, key: str, default: bool | None = None) -> bool:
        value = self.values.get(key, default)
        if not isinstance(value, bool):
            raise self.wrong(key, "true or false")
        return value

    def array(self, key: str) -> list[Any]:
        value = self.values.get(key, [])
        if not isinstance(value, list):
            raise self.wrong(key, "a list")
        return value

    def texts(self, key: str) -> list[str]:
        return [printable(str(value)) for value in self.array(key)]

    def interval(self, key: str) -> tuple[float, float] | None:
        """From KEY_low and KEY_high."""
        low, high = (self.optional_number(f"{key}_{end}") for end in ("low", "high"))
        return (low, high) if low and high else None

    def child(self, key: str) -> "JsonObject":
        return JsonObject(self.values.get(key, {}), f"{self.place}: {key}")

    def children(self, key: str) -> list["JsonObject"]:
        return [JsonObject(value, f"{self.place}: {key}[{index}]")
                for index, value in enumerate(self.array(key))]

    def plain_values(self) -> dict[str, str]:
        """Every value that is not a list or an object, as text."""
        return {
            printable(key): ("yes" if value else "no") if isinstance(value, bool)
            else printable(str(value))
            for key, value in self.values.items() if isinstance(value, (str, int, float))
        }
