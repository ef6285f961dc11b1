"""Groups that keep the order in which their items first appear, which is the plan's."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def group_by(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def distinct(items: Iterable[Key]) -> list[Key]:
    return list(dict.fromkeys(items))


def ends(ranked: Sequence[Item]) -> list[Item]:
    """The first and the last."""
    return [*ranked[:1], *ranked[1:][-1:]]
