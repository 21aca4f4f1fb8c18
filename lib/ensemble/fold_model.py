"""One configuration fitted on one fold: its encoding, its learner, and the scale of its target."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lib.ensemble import packing
from lib.ensemble.families import FAMILIES
from lib.ensemble.families.base import Learner
from lib.ensemble.recipes import RECIPES
from lib.ensemble.recipes.base import Encoder
from lib.tables.typed import TypedTable


@dataclass(frozen=True)
class Output:
    n_classes: int = 0  # of the whole table
    present: tuple[int, ...] = ()  # those that this fold has: a rare one may be absent
    centre: float = 0.0
    spread: float = 1.0
    log: bool = False

    def __call__(self, learned: np.ndarray) -> np.ndarray:
        if self.n_classes:
            probabilities = np.zeros((len(learned), self.n_classes), np.float32)
            probabilities[:, self.present] = (
                np.column_stack([1 - learned, learned]) if learned.ndim == 1 else learned
            )
            return probabilities
        values = learned.astype(np.float64) * self.spread + self.centre
        with np.errstate(over="ignore"):
            return np.expm1(np.maximum(values, 0)) if self.log else values


@dataclass(frozen=True)
class FoldModel:
    family: str
    encoder: Encoder
    learner: Learner | None  # None where there was nothing to learn, which the libraries refuse
    output: Output
    constant: Any = None  # what it predicts then
    recipe: str = "one_hot"

    def predict(self, table: TypedTable) -> np.ndarray:
        return self.predict_encoded(self.encoder(table))

    def predict_encoded(self, features: np.ndarray) -> np.ndarray:
        if self.learner is None or not len(features):
            return self.output(np.full((len(features), *np.shape(self.constant)), self.constant))
        return self.output(self.learner.predict(features))

    def dump(self) -> bytes:
        """Its fields, packed. The learner is in its library's own format."""
        learner = np.frombuffer(self.learner.dump() if self.learner else b"", np.uint8)
        fields = {"family": self.family, "recipe": self.recipe, "encode": self.encoder, "output": self.output}
        return packing.dump(fields | {"constant": self.constant, "learner": learner})

    @classmethod
    def load(cls, saved: bytes, encoders: dict[Any, Encoder] | None = None) -> Self:
        """Models that are loaded with one dictionary of `encoders` share those that are equal."""
        fields = packing.load(saved)
        # Format version 1 knew one encoder, and had the learner alone after its line of JSON.
        recipe = fields.get("recipe", "one_hot")
        learner = fields["learner"].tobytes() if "learner" in fields else saved.partition(b"\n")[2]
        encoder = RECIPES[recipe].load(fields["encode"])
        if encoders is not None:
            encoder = encoders.setdefault(packing.dump([recipe, fields["encode"]]), encoder)
        loaded = FAMILIES[fields["family"]].load(learner) if learner else None
        return cls(fields["family"], encoder, loaded, Output(**fields["output"]), fields["constant"], recipe)
