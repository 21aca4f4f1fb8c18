"""The columns that `metablend predict` writes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lib.automl.contributions import contributions
from lib.automl.model import Model
from lib.tables.errors import InputError, listed
from lib.tables.typed import TypedTable


@dataclass(frozen=True)
class Request:
    model: Model
    proba: bool = False
    interval: float | None = None
    explain: int = 0  # how many of the largest contributions
    threads: int | None = None

    def names(self) -> list[str]:
        """The columns' names. What the model cannot give is refused here, before any work."""
        model, target = self.model, self.model.target
        if self.proba and not model.classes:
            raise InputError(f"--proba needs classes, but the model predicts the number {listed([target])}.")
        names = list(map(str, model.classes)) if self.proba else [target]
        if self.interval is not None:
            model.error_spread().multiples(self.interval)
            names += [f"{target}_low", f"{target}_high"]
        if self.explain:
            model.typical_rows()
            ranks = range(1, min(self.explain, len(model.schema.names)) + 1)
            names.append(f"{target}_base")
            names += [f"{target}_{part}_{rank}" for rank in ranks for part in ("reason", "contribution")]
        return names

    def answer(self, table: TypedTable) -> pd.DataFrame:
        model = self.model
        outputs = model.outputs_of(table, self.threads)
        columns: list[Any] = list(outputs.T) if self.proba else [model.decided(outputs)]
        if self.interval is not None:
            columns += list(model.interval_of(table, outputs, self.interval).T)
        if self.explain:
            base, found = contributions(model, table, self.threads)
            columns.append(base)
            for places in np.argsort(-np.abs(found), axis=1, kind="stable").T[: self.explain]:
                columns += [np.array(model.schema.names, object)[places], found[range(len(found)), places]]
        return pd.DataFrame(dict(enumerate(columns))).set_axis(self.names(), axis=1)
