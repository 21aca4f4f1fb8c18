"""A column of labels or codes."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from lib.tables.bulk import FRAME
from lib.tables.cells import MARKERS, TRUTHS, Cells, text_of, typed_numbers
from lib.tables.errors import InputError, counted, listed
from lib.tables.features.base import Context
from lib.tables.names import Finder, folded, lookalikes, misspellings
from lib.tables.tally import Seen, Tally

MOST_LEVELS = 1000
LONGEST_LEVEL = 200
BLANK_TO_PANDAS = ("NA", "N/A", "n/a", "None", "NULL", "null", "NaN", "nan", "#N/A")
NUMERIC = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
AS_TOOLS_WRITE = re.compile(r"-?(0|[1-9]\d{0,14})([.,](0|\d*[1-9]))?")  # no zero that a float would lose
ROUNDED = re.compile(r"\d([.,]\d{1,5})?E\+\d\d")  # a long code, after a spreadsheet has shown it
LONG_CODE = re.compile(r"\d{8,}")
SYNONYMS = {"yes": "true", "no": "false"}


def repeating(cells: Cells) -> np.ndarray:
    """The values frequent enough to be levels. Rare ones teach nothing, and saving them would leak rows."""
    distinct = len(cells.texts)
    fewest = 1 if distinct <= 10 else 2 if distinct <= max(30, cells.rows() / 4) else 3
    return (cells.counts >= fewest) & (np.fromiter(map(len, cells.texts), int, distinct) <= LONGEST_LEVEL)


@dataclass(frozen=True, kw_only=True)
class Category:
    name: str
    levels: list[str]
    ranked: bool = False  # the levels are long numbers, whose order is a further feature

    @classmethod
    def of(cls, name: str, cells: Cells, notes: list[str]) -> Self:
        common = {cells.texts[place]: int(cells.counts[place]) for place in np.flatnonzero(repeating(cells))}
        kept = {
            text: common[text]
            for text in sorted(common, key=lambda text: (-common[text], text))[:MOST_LEVELS]
        }
        if (covered := sum(kept.values()) / cells.rows()) < 0.95:
            notes.append(
                f"{name!r} has {len(cells.texts):,} values. The {len(kept):,} commonest are "
                "categories. The rest, "
                f"in {1 - covered:.0%} of its cells, are seen only by the models that encode their text."
            )
        misspelt = misspellings(kept)
        levels = sorted(set(kept) - set(misspelt))
        notes += [f"In {name!r}, {slip!r} is taken for {meant!r}." for slip, meant in misspelt.items()][:1]
        if len(levels) <= 100 and (pair := lookalikes(levels)):
            notes.append(f"In {name!r}, {pair[0]!r} and {pair[1]!r} count as different values.")
        return cls(name=name, levels=levels, ranked=all(map(LONG_CODE.fullmatch, levels)))

    @property
    def categorical(self) -> list[bool]:
        return [True, False] if self.ranked else [True]

    @cached_property
    def find(self) -> Finder:
        return Finder(self.levels, _loose_level)

    def encode(self, column: pd.Series, context: Context) -> list[np.ndarray]:
        cells = Cells.of(column)
        are_numbers = pd.api.types.infer_dtype(column) != "boolean" and typed_numbers(column) is not None
        if are_numbers and column.dtype.kind != "m":
            codes = self._by_value(
                cells, np.float32 if "float32" in str(column.dtype).lower() else np.float64
            )
        else:
            codes = np.array(list(map(self._by_text, cells.texts)), np.float64)
        self._report(cells, np.isnan(codes), context)
        # The recipes get each known value as training spelled it.
        known = np.nan_to_num(codes, nan=-1).astype(int).tolist()
        texts = [
            text if code < 0 else self.levels[code] for text, code in zip(cells.texts, known, strict=True)
        ]
        context.strings[self.name] = Cells(texts, cells.codes)
        if context.file == FRAME:
            context.notes.extend(self._blanked_by_pandas(column, context.tally))
        return [cells.by_row(codes)] * len(self.categorical)

    def _by_text(self, text: str) -> int | None:
        """Match a text to a level. Other tools turn the code 01 into 1, but never 250.1 into 250.10."""
        if (place := self.find(text)) is None and AS_TOOLS_WRITE.fullmatch(text):
            places = self._places_by_value.get(float(text.replace(",", ".")), [])
            return places[0] if len(places) == 1 else None
        if place is None and self._truths and folded(text) in TRUTHS:
            return self._truths.index(TRUTHS[folded(text)])
        return place

    @cached_property
    def _truths(self) -> list[int]:
        """If the levels are a yes and a no, which is which: tools spell those in many ways."""
        truths = [TRUTHS.get(folded(level), -1) for level in self.levels[:3]]
        return truths if sorted(truths) == [0, 1] else []

    @cached_property
    def _places_by_value(self) -> dict[float, list[int]]:
        places = defaultdict(list, {float(truth): [place] for place, truth in enumerate(self._truths)})
        for place, level in enumerate(self.levels):
            if NUMERIC.fullmatch(level):
                places[float(level.replace(",", "."))].append(place)
        return places

    def _by_value(self, cells: Cells, precision: type) -> np.ndarray:
        """Match a number to a level. It has lost its leading zeros, and perhaps its last digits."""
        places: dict[float, list[int]] = defaultdict(list)
        with np.errstate(over="ignore"):
            for value, found in self._places_by_value.items():
                places[precision(value)] += found
        codes = []
        for text in cells.texts:
            found = places.get(precision(text), [])
            if text.isdecimal() and len(text) > 16:  # an integer, which has all its digits
                found = [place for place in found if self.levels[place].lstrip("0") == text]
            if len(found) > 1:
                raise InputError(
                    f"{self.name!r} holds codes, but they come as numbers here, and {text_of(text)} could be "
                    f"any of {listed((self.levels[place] for place in found), 3)}. Give the column as text, "
                    "or pass the file's path."
                )
            codes.append(found[0] if found else np.nan)
        return np.array(codes, np.float64)

    def _report(self, cells: Cells, unknown: np.ndarray, context: Context) -> None:
        texts = cells.where(unknown)
        if texts and self._places_by_value and (rounded := next(filter(ROUNDED.fullmatch, texts), None)):
            raise InputError(
                f"{self.name!r} holds long codes, but here a spreadsheet has rounded them, as in "
                f"{rounded!r}. Export the table again, with that column formatted as text."
            )
        if seen := context.tally.add(self.name, unknown=Seen.of(cells, unknown)).unknown:
            context.notes.append(
                f"{self.name!r} has values that were rare or absent in training, such as "
                f"{listed(seen.texts[:3])}, in {counted(seen.rows, 'row')}. They count as missing."
            )

    def _blanked_by_pandas(self, column: pd.Series, tally: Tally) -> list[str]:
        """A note if pandas may have read a level such as NA as a blank, which nothing can undo."""
        words = [word for word in BLANK_TO_PANDAS if word in self.find.exact]
        total = words and tally.add(self.name, blanks=column.isna().sum(), kept=column.isin(words).sum())
        if not total or not total.blanks or total.kept:
            return []
        return [
            f"{listed(words)} was a value of {self.name!r} in training, but pandas reads it as a blank. "
            "If that happened here, pass the file's path."
        ]


def _loose_level(text: str) -> str:
    if (
        plain := folded(text)
    ) in MARKERS:  # pandas made None a blank in training, so it is not the level none
        return text
    return SYNONYMS.get(key := plain.rstrip("."), key)
