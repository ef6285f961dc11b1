"""What a mix is made of, whichever source ran it."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Ingredient(NamedTuple):
    share: float  # Of the requests.
    algorithm: str
    operation: str
    size: str  # Of the key and the payload, in words.


@dataclass(frozen=True)
class Mix:
    """The id is a digest of the parts and their shares, so it alone tells mixes apart."""

    id: str
    ingredients: tuple[Ingredient, ...] = field(default=(), compare=False)  # Largest share first.
