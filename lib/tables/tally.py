"""Running totals over batches, so that a column's format and notes never depend on the batch size."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, Generic, Self, TypeVar

import numpy as np

from lib.tables.cells import Cells
from lib.tables.errors import InputError, listed

T = TypeVar("T")
MOST_TEXTS = 1000


@dataclass(frozen=True)
class Seen:
    """Cells of some kind: how many rows hold them, and their first different texts."""

    rows: int = 0
    texts: tuple[str, ...] = ()

    @classmethod
    def of(cls, cells: Cells, mask: np.ndarray) -> Self:
        return cls(cells.rows(mask), tuple(cells.texts[place] for place in np.flatnonzero(mask)[:MOST_TEXTS]))

    def __add__(self, later: Self) -> Self:
        return type(self)(self.rows + later.rows, tuple(dict.fromkeys(self.texts + later.texts))[:MOST_TEXTS])

    def __bool__(self) -> bool:
        return bool(self.rows)

    def __str__(self) -> str:
        return (
            listed(self.texts, 3)
            if len(self.texts) < MOST_TEXTS
            else f"{listed(self.texts[:3])} and many more"
        )


@dataclass
class Tally:
    """One pass over a table. A table that is read whole is its own last batch."""

    is_last: bool = True  # only then are the totals complete, and the notes and refusals true
    surveyed: dict[str, dict[str, Any]] = field(default_factory=dict)  # the totals of an earlier pass
    totals: dict[str, dict[str, Any]] = field(default_factory=dict)
    faults: dict[int, InputError] = field(default_factory=dict)  # the first of each feature

    def add(self, column: str, **amounts: Any) -> SimpleNamespace:
        """Each amount's total up to and with this batch."""
        totals = self.totals.setdefault(column, {})
        totals |= {name: totals[name] + each if name in totals else each for name, each in amounts.items()}
        return SimpleNamespace(**totals)

    def whole(self, column: str, **amounts: Any) -> SimpleNamespace:
        """Each amount's total over all batches, for what must be known before any cell is read."""
        return (
            SimpleNamespace(**self.surveyed[column])
            if column in self.surveyed
            else self.add(column, **amounts)
        )


@dataclass(frozen=True)
class Replay(Generic[T]):
    """Batches that are not held: each pass over them reads them anew."""

    read: Callable[[], Iterator[T]]

    def __iter__(self) -> Iterator[T]:
        return self.read()


def held_like(source: Iterable[Any], read: Callable[[], Iterator[T]]) -> Iterable[T]:
    """Batches derived from others: kept in memory if those are, and otherwise recomputed on each pass."""
    return Replay(read) if isinstance(source, Replay) else list(read())


def marking_last(batches: Iterable[T]) -> Iterator[tuple[T, bool]]:
    waiting: list[T] = []
    for batch in batches:
        yield from ((each, False) for each in waiting)
        waiting = [batch]
    yield from ((each, True) for each in waiting)
