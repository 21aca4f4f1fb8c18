"""A column's format is decided by the majority of its cells. The thresholds for that are all here."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

ODD_SHARE = 0.05


def is_few(odd: float, total: float) -> bool:
    """Whether these cells are few enough to be exceptions, which never change how the others are parsed."""
    return bool(odd <= max(1, ODD_SHARE * total) and 5 * odd < total)


@dataclass(frozen=True)
class Votes:
    """Evidence on an ambiguous format: 0,5 proves a decimal comma, and 31/01 that the day comes first."""

    proofs: Counter[str] = field(default_factory=Counter)  # for each answer, the cells that allow no other
    open: int = 0  # cells that prove nothing

    def __add__(self, other: Self) -> Self:
        return type(self)(self.proofs + other.proofs, self.open + other.open)

    @property
    def leaning(self) -> str:
        """The answer with the most proofs, if enough of the cells are proofs. It may rest on one cell."""
        answer, count = max(self.proofs.items(), key=lambda item: item[1], default=("", 0))
        total = self.proofs.total()
        return answer if count > 2 * (total - count) and count >= ODD_SHARE * (total + self.open) else ""

    @property
    def settled(self) -> str:
        """The answer, if it is sure enough to train on. One proof is enough only in a very short column."""
        return self.leaning if self.proofs[self.leaning] > 1 or self.open <= 4 else ""

    @property
    def certain(self) -> str:
        """The answer, if it is sure enough to overrule the format that was found in training."""
        return self.leaning if self.proofs[self.leaning] >= 3 else ""


@dataclass(frozen=True)
class Dialect:
    """The format of a whole file, as opposed to that of one column. The default describes a frame."""

    separator: str = ""
    decimal: str = ""  # if the user or the format states it
    votes: Votes = field(default_factory=Votes)  # of the plainly numeric columns, on the decimal separator
    label_rows: int = 0  # units or questions that stood below the column names

    @cached_property
    def known_decimal(self) -> str:
        return self.decimal or self.votes.settled

    @property
    def likely_decimal(self) -> str:
        return self.known_decimal or ("," if self.separator == ";" else ".")


FRAME = Dialect()
