"""Match names and labels that were typed a little differently."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property


def tidy(text: str) -> str:
    """Without the differences that nobody means: padding, and Unicode's several ways to write a letter."""
    return unicodedata.normalize("NFKC", text).strip(" \t\r\n\0\x1a\ufeff\u200b")


def folded(text: str) -> str:
    return tidy(text).casefold()


class Finder:
    """Where a name stands in a list: exactly, or else loosely if that leaves no doubt."""

    def __init__(self, names: Sequence[str], loosely: Callable[[str], str] = folded) -> None:
        self.names, self.loosely = names, loosely
        self.exact = {name: place for place, name in enumerate(names)}

    @cached_property
    def loose(self) -> dict[str, int]:
        keys = [self.loosely(name) for name in self.names]
        counts = Counter(keys)
        return {key: place for place, key in enumerate(keys) if counts[key] == 1}

    def __call__(self, name: str) -> int | None:
        return self.exact[name] if name in self.exact else self.loose.get(self.loosely(name))


def find_columns(wanted: Sequence[str], available: Sequence[str]) -> list[int | None]:
    """Each wanted column's position. `Age` may not stand in for a missing `age` when both are wanted."""
    found = list(map(Finder(available), wanted))
    claims = Counter(found)
    return [
        place if place is not None and (claims[place] == 1 or available[place] == name) else None
        for name, place in zip(wanted, found, strict=True)
    ]


def lookalikes(labels: Iterable[str]) -> list[str]:
    """The first two labels that differ only in letter case or a final period, if there are any."""
    seen: dict[str, str] = {}
    for label in labels:
        if (first := seen.setdefault(folded(label).rstrip("."), label)) != label:
            return [first, label]
    return []
