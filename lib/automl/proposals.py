"""Which configurations to try on a user's table: the portfolio's, a language model's, or both."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

import pandas as pd

from lib.automl.options import Options
from lib.automl.preparation import Prepared
from lib.ensemble.space import Config, Space, distinct
from lib.proposers.base import ENSEMBLE_SIZE
from lib.proposers.efforts import FAST, listed, shipped_supports
from lib.proposers.prompts import Prompter
from lib.proposers.replies import find_answer, take_rows
from lib.proposers.supports import Support, eligible, nearest
from lib.tables.errors import InputError
from lib.tables.metadata import Metadata, describe
from lib.tables.metrics import METRICS

TASK_NAME = "new_table"  # a file's name could tell what it holds
SUPPORTS = 6
MODULES = {"local": ["torch", "transformers", "llguidance"], "batch": []}  # that a back end needs
FAMILIES_AND_RECIPES = (
    "A model is a recipe and a family. The recipe `native` leaves categories to the booster. `compact` "
    "gives indicators, target means of many-levelled columns, and a TF-IDF score of text. `generated` gives "
    "target means, that score, crosses of categories, arithmetic of important numbers and group differences, "
    "and `generated_wide` more of them. `linear` is a linear model, `kernel` a kernel machine whose "
    "metric is learned in `passes`, and `forest` extra trees. `realmlp` is a network that embeds each "
    "number in waves of that `frequency`, and its `steps` are scaled to the table. There are eight families."
)


class _WithRecipes(Prompter):
    """The templates describe the paper's space, and published replies are filed under their exact words."""

    def system(self, space: Space) -> str:
        return super().system(space).replace("There are four families of model.", FAMILIES_AND_RECIPES)


class _Advised(Space):
    @property
    def readings(self) -> Sequence[Space]:
        """Advice that release 0.1 saved, and the benchmark's, is in the tuned space. No row fits both."""
        return [self, Space.named("tuned")]


PROMPTER = _WithRecipes(reasoning_characters=600)


@dataclass(frozen=True)
class Proposals:
    source: str  # as the leaderboard names it
    configs: list[Config]
    reasoning: str = ""
    notes: list[str] = field(default_factory=list)
    later: list[Config] = field(default_factory=list)  # for more than the least effort

    def as_reply(self) -> str:
        """The text that `from_user` reads."""
        rows = ",\n".join(json.dumps({"family": each.family, **each.values}) for each in self.configs)
        reasons = f'"reasoning": {json.dumps(self.reasoning)},\n' if self.reasoning else ""
        return f'{{{reasons}"models": [\n{rows}\n]}}'


def from_portfolio(prepared: Prepared) -> Proposals:
    configs = distinct(listed(prepared.problem))
    return Proposals("portfolio", configs[:FAST], later=configs[FAST:])


def from_user(given: str | Path | Sequence[Config]) -> Proposals:
    """A reply, a file that holds one, or configurations, which are then fitted as they are."""
    if isinstance(given, Path):
        return _from_reply(given.read_text("utf-8", "replace"))  # the JSON's own words are ASCII
    if isinstance(given, str):
        return _from_reply(given)
    if not isinstance(given, Sequence) or not all(isinstance(each, Config) for each in given):
        raise InputError("configs must be a reply's text, a Path that holds one, or a list of Config.")
    return Proposals("given", cast(list[Config], list(given)))


def _from_reply(text: str) -> Proposals:
    if not (found := find_answer(text)):
        raise InputError(
            'The reply holds no whole JSON object with "models". '
            "Paste all of it, with plain quotes, and save a file as UTF-8."
        )
    configs: list[Config] = []
    repairs = take_rows(found[0]["models"], _Advised.named("full"), configs, ENSEMBLE_SIZE)
    if not configs:
        raise InputError(
            "No row of the reply is a family followed by one value for each of its hyperparameters."
        )
    return Proposals("reply", configs, str(found[0].get("reasoning", "")), _repair_notes(configs, repairs))


def prompt(prepared: Prepared, zero_shot: bool = False) -> str:
    """All that `from_llm` would send, as one text for a chat window."""
    space, metadata = _Advised.named("full"), _metadata(prepared)
    supports = [] if zero_shot else _supports(metadata)
    return f"{PROMPTER.system(space)}\n\n{PROMPTER.user(space, TASK_NAME, metadata, supports)}"


def from_llm(
    prepared: Prepared, spec: Mapping[str, Any], zero_shot: bool, max_tokens: int, options: Options
) -> Proposals:
    # Imported here, since a fit without a language model should not wait for them.
    from lib.llm import BudgetReached, RepliesAwaited, ServerError, open_llm, read_spec
    from lib.proposers.advice import Adviser, Question

    metadata = _metadata(prepared)
    question = Question(
        TASK_NAME, metadata, [] if zero_shot else _supports(metadata), _Advised.named("full"), options.seed
    )
    try:
        backend = read_spec(spec).backend
        _require(MODULES.get(backend, ["openai"]))
        with open_llm(
            {"threads": options.threads, **spec} if backend == "local" else spec, options.store
        ) as llm:
            adviser = Adviser(llm, PROMPTER, max_tokens=max_tokens)
            [advice] = adviser.advise([adviser.within_context(question)])
    except (BudgetReached, RepliesAwaited, ServerError, OSError, ValueError) as error:
        raise InputError(f"The language model gave no advice. {error}") from error
    if not advice.configs:
        remedy = "Allow it more tokens" if advice.repairs["cut_short"] else "Try another model"
        raise InputError(
            f"{llm.name} gave no usable configuration in {len(advice.replies)} replies "
            f"({_counted(advice.repairs)}). {remedy}."
        )
    mode = "Zero-Shot" if zero_shot else f"Meta-Informed by {len(advice.question.supports)} past tasks"
    notes = [f"{llm.name} was asked {mode}.", *_repair_notes(advice.configs, advice.repairs)]
    return Proposals(llm.name, advice.configs, "\n\n".join(filter(None, advice.reasoning)), notes)


def _require(modules: Sequence[str]) -> None:
    if absent := [name for name in modules if not find_spec(name)]:
        raise InputError(
            f"A language model needs {', '.join(absent)}. In the clone, run: pip install '.[llm]'"
        )


def _metadata(prepared: Prepared) -> Metadata:
    metric = prepared.metric.name if prepared.metric.name in METRICS else "custom"
    problem = prepared.problem
    return describe(problem.table.anonymous(), pd.Series(problem.target), prepared.target.kind, metric)


def _supports(metadata: Metadata) -> list[Support]:
    """The most similar past tasks first, since a short context keeps only the first."""
    left = eligible(shipped_supports(), TASK_NAME, metadata["prediction_type"] == "regression")
    return [left.pop(left.index(nearest(left, metadata))) for _ in range(min(SUPPORTS, len(left)))]


def _repair_notes(configs: list[Config], repairs: Mapping[str, int]) -> list[str]:
    if not repairs and len(configs) == ENSEMBLE_SIZE:
        return []
    faults = f" ({_counted(repairs)})" if repairs else ""
    return [f"The advice gave {len(configs)} usable configurations of {ENSEMBLE_SIZE}{faults}."]


def _counted(repairs: Mapping[str, int]) -> str:
    return ", ".join(f"{fault.replace('_', ' ')}: {count}" for fault, count in repairs.items())
