"""Texts as counts of hashed terms. It is all array arithmetic, many times quicker than a tokeniser's loop."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lib.ensemble.recipes.base import mixed

if TYPE_CHECKING:
    from scipy.sparse import csr_array

CHARACTERS_AT_ONCE = 500_000
FIRST_UNSPACED = 0x0E00  # from Thai on come the scripts without spaces, and emoji. Each character is a word
BASE = np.uint32(16_777_619)
# Letters and digits, and the marks and letters of other spaced scripts. The last entry stands for all later.
IN_A_WORD = np.array([chr(n).isalnum() or n >= 0x300 for n in range(FIRST_UNSPACED)] + [False])


@dataclass(frozen=True)
class Terms:
    hashes: np.ndarray  # of each term
    counts: "csr_array"  # 1 + log(count), for each text and term. A last row, of none, is for blanks


@lru_cache(maxsize=64)  # every fold of a table holds the same texts
def terms_of(texts: tuple[str, ...], kind: str, length: int) -> Terms:
    """The terms of one of the `KINDS`, in the first `length` characters of each text."""
    from scipy.sparse import csr_array

    padded = [f" {text[:length].lower()} " for text in texts]
    lengths = np.fromiter(map(len, padded), int, len(padded))
    cuts = np.flatnonzero(np.diff(np.cumsum(lengths) // CHARACTERS_AT_ONCE)) + 1
    parts = []
    for start, stop in zip([0, *cuts], [*cuts, len(texts)], strict=True):
        characters = np.frombuffer("".join(padded[start:stop]).encode("utf-32-le", "replace"), np.uint32)
        owners, hashes = KINDS[kind](characters, np.repeat(np.arange(start, stop), lengths[start:stop]))
        pairs, counts = np.unique(owners << 32 | hashes, return_counts=True)
        parts.append(((pairs >> 32).astype(np.int32), pairs.astype(np.uint32), counts.astype(np.float32)))
    owners, hashes, counts = map(np.concatenate, zip(*parts, strict=True))
    places, distinct = pd.factorize(hashes)
    starts = np.searchsorted(owners, np.arange(len(texts) + 2)).astype(np.int32)
    shape = len(texts) + 1, len(distinct)
    return Terms(distinct, csr_array((1 + np.log(counts), places.astype(np.int32), starts), shape))


def _runs(
    units: np.ndarray, owners: np.ndarray, shortest: int, longest: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each run of neighbouring units within a text: its text, and its hash."""
    found, hashes = [(owners, units)] * (shortest == 1), units
    for extra in range(1, longest):
        hashes = mixed(hashes[:-1]) * BASE + units[extra:]
        if extra + 1 >= shortest:
            within = owners[extra:] == owners[:-extra]
            found.append((owners[extra:][within], hashes[within]))
    return np.concatenate([each for each, _ in found]), np.concatenate([each for _, each in found])


def _joined(characters: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A hash of each stretch of characters that begins where `starts` is true."""
    first = np.flatnonzero(starts)
    offsets = (np.arange(len(characters)) - first[np.cumsum(starts) - 1]).astype(np.uint32)
    return np.add.reduceat(mixed(characters + BASE * offsets), first, dtype=np.uint32)


def _whole(characters: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts = np.diff(owners, prepend=-1) > 0
    return owners[starts], _joined(characters, starts)


def _words(characters: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Words, and pairs of them."""
    spaced = IN_A_WORD[np.minimum(characters, FIRST_UNSPACED)]
    kept = spaced | (characters >= FIRST_UNSPACED)
    starts = (~(spaced & np.roll(spaced, 1)))[kept]
    return _runs(_joined(characters[kept], starts), owners[kept][starts], 1, 2)


def _characters(characters: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _runs(characters, owners, 3, 4)


KINDS = {"whole": _whole, "words": _words, "characters": _characters}
