"""Match names and labels that were typed a little differently."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from lib.tables.bulk import is_few

PADDING = " \t\r\n\0\x1a\ufeff\u200b"
# All but superscripts, subscripts and fractions, whose plain forms would join the digits beside them.
ORDINARY = re.compile("[^\xb2\xb3\xb9\xbc-\xbe\u2070-\u209f\u2150-\u215f]+")


def tidy(text: str) -> str:
    """Strip padding and normalise Unicode, so that texts that look the same are equal."""
    if not text.isascii():  # Arrow and files cannot hold a lone surrogate, so it is written as its escape
        text = text.encode(errors="backslashreplace").decode()
    if not unicodedata.is_normalized("NFKC", text):
        text = ORDINARY.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return text.strip(PADDING)


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip(PADDING).casefold()


class Finder:
    """Find a name in a list: exactly, or else ignoring case and padding if only one entry then matches."""

    def __init__(self, names: Sequence[str], key: Callable[[str], str] = folded) -> None:
        self.names, self.key = names, key
        self.exact = {name: place for place, name in enumerate(names)}

    @cached_property
    def loose(self) -> dict[str, int]:
        keys = [self.key(name) for name in self.names]
        counts = Counter(keys)
        return {key: place for place, key in enumerate(keys) if counts[key] == 1}

    def __call__(self, name: str) -> int | None:
        return self.exact[name] if name in self.exact else self.loose.get(self.key(name))


def find_columns(wanted: Sequence[str], available: Sequence[str]) -> list[int | None]:
    """Each wanted column's position. `Age` may not stand in for a missing `age` when both are wanted."""
    found = list(map(Finder(available), wanted))
    claims = Counter(found)
    return [
        place if place is not None and (claims[place] == 1 or available[place] == name) else None
        for name, place in zip(wanted, found, strict=True)
    ]


def loosely(label: str) -> str:
    return folded(label).rstrip(".")


def misspellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Rare spellings, such as one `Yes` among many `yes`, each with the usual spelling."""
    if len({label.casefold().rstrip(".") for label in counts}) == len(counts):
        return {}
    usual: dict[str, str] = {}
    meant = {
        label: usual.setdefault(loosely(label), label)
        for label in sorted(counts, key=lambda label: -counts[label])
    }
    return {
        label: twin
        for label, twin in meant.items()
        if label != twin and is_few(counts[label], counts[label] + counts[twin])
    }


def lookalikes(labels: Iterable[str]) -> list[str]:
    """The first two labels that differ only in letter case or a final period, if there are any."""
    seen: dict[str, str] = {}
    for label in labels:
        if (first := seen.setdefault(loosely(label), label)) != label:
            return [first, label]
    return []
