"""A column whose cells hold numbers in a few fixed forms: 120/80, 10-20, 12A, (40.7, -74.0), [0.1, 0.5]."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from lib.tables.bulk import is_few
from lib.tables.cells import Cells, matches
from lib.tables.features import base
from lib.tables.features.base import Context
from lib.tables.features.number import LARGEST

NUMBER = re.compile(r"(?:(?<![\w)])-)?\d+(?:\.\d*)?(?:e[-+]?\d+)?")
MOST_FORMS, MOST_NUMBERS = 20, 2048
LONGEST_WORDS = 16  # characters of a form, apart from its numbers and what separates those
STARTS_AS_A_NAME = r"^\pL[^( ]*$"  # as ids do


@dataclass(frozen=True, kw_only=True)
class Pattern:
    name: str
    forms: list[str]  # with # for each number. If there are several, they get a categorical feature

    @classmethod
    def of(cls, name: str, cells: Cells) -> Self | None:
        """None unless a few forms cover the bulk of the cells."""
        sample, forms = cells.sample, Counter[str]()
        if not is_few(sample.rows(matches(sample.array, STARTS_AS_A_NAME) & ~sample.markers), sample.rows()):
            return None
        for text, rows, is_marker in zip(sample.texts, sample.counts.tolist(), sample.markers, strict=True):
            forms[_form(text)] += 0 if is_marker else rows
        kept = [
            form
            for form, rows in forms.most_common(MOST_FORMS)
            if rows >= 2
            and form.count("#") <= MOST_NUMBERS
            and len(re.sub("[#,;]", "", form)) <= LONGEST_WORDS
        ]
        covers = is_few(forms.total() - sum(forms[form] for form in kept), forms.total())
        return cls(name=name, forms=sorted(kept)) if covers and "#" in "".join(kept) else None

    @property
    def numbers(self) -> int:
        return max(form.count("#") for form in self.forms)

    @property
    def categorical(self) -> list[bool]:
        return [False] * self.numbers + [True] * (len(self.forms) > 1)

    def encode(self, column: pd.Series, context: Context) -> list[np.ndarray]:
        cells, codes, width = Cells.of(column), {form: n for n, form in enumerate(self.forms)}, self.numbers
        counts = {form.count("#") for form in self.forms}
        values = np.full((len(cells.texts), width + 1), np.nan)
        for row, text in zip(values, cells.texts, strict=True):
            if len(found := NUMBER.findall(text.lower())) in counts:  # whatever brackets they now stand in
                row[: len(found)], row[-1] = list(map(float, found)), codes.get(_form(text), np.nan)
        lost = cells.unparsed(np.fmax(values[:, 0], values[:, -1]))
        what = f"cells of the form {self.forms[0][:40]!r}"
        base.refuse_if_mostly_unread(self.name, cells, lost, what, context.tally)
        base.report_unread(self.name, cells, lost, what, context.notes, context.tally)
        return [cells.by_row(each) for each in values.clip(-LARGEST, LARGEST).T[: len(self.categorical)]]


def _form(text: str) -> str:
    return "".join(NUMBER.sub("#", text.lower().replace("#", "№")).split())
