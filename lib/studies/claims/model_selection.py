"""The claims of the model-selection paper. Intervals are 90%."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from lib.proposers.base import ENSEMBLE_SIZE
from lib.studies.benchmark import results
from lib.studies.benchmark.baselines import LONGER, WRONG_METADATA
from lib.studies.benchmark.prompting import META_INFORMED, ZERO_SHOT
from lib.studies.benchmark.results import REFERENCE, RELATIVE_LOSS, SHUFFLES
from lib.studies.claims.verdicts import NEGATIVE, Claim, from_pairs
from lib.studies.portfolio.entrants import PAPER, TUNED
from lib.studies.ridge import regrets
from lib.studies.stats import mean_interval, paired_test

SEARCHES = (*LONGER, "LGBM-Hyperopt")
LOWER_LOSS, HIGHER_LOSS = (0.0, 1.0), (1.0, np.inf)
# A claim of no effect needs a margin, within which an effect counts as none.
SAME_ERROR = (-0.01, 0.01)
SAME_REGRET = (-0.0005, 0.0005)  # the lead of the paper's best model over the geometric mean
SAME_LOSS = (0.99, 1.01)


def _worst_gap(errors: pd.DataFrame) -> pd.DataFrame:
    gaps = errors.assign(estimate=errors["theory"] - errors["simulated"], count=len(errors))
    margin = stats.norm.ppf(0.95) * gaps["standard_error"]
    gaps = gaps.assign(low=gaps["estimate"] - margin, high=gaps["estimate"] + margin)
    return gaps.loc[[gaps["estimate"].abs().idxmax()]]


def _against_baselines(trials: pd.DataFrame) -> pd.DataFrame:
    tests = pd.concat(regrets.against(trials, name) for name in ("Geometric mean", "Logistic regression"))
    tests = tests[tests["label"].isin(trials["model"]) & (tests["k"] == trials["k"].max())]
    return from_pairs(tests).rename(columns={"label": "model", "reference": "case"})


def _highest_less_lowest(column: str, trials: pd.DataFrame) -> pd.DataFrame:
    """Each model's regret at the two ends of `column`."""
    rows = []
    for model, own in regrets.comparable(trials).groupby("model", sort=False):
        if (means := own.pivot_table("regret", "support_set", column)).shape[1] > 1:
            case = f"{column} = {means.columns[-1]:g} less {column} = {means.columns[0]:g}"
            rows.append({"model": model, "case": case} | paired_test(means.iloc[:, -1], means.iloc[:, 0]))
    return from_pairs(pd.DataFrame(rows))


def _with_more_examples(trials: pd.DataFrame) -> pd.DataFrame:
    """The paper starts at one example. A model that copies it does worse there than with none."""
    changes = (_highest_less_lowest("k", each) for each in (trials[trials["k"] > 0], trials))
    return pd.concat(changes).drop_duplicates()


def _tokens_saved(tokens: pd.DataFrame) -> pd.DataFrame:
    shares = mean_interval(tokens, "saved_on_json", ["model"], "task")
    return shares.rename(columns={"mean": "estimate", "n": "count"})


def _loss_ratios(first: str, others: Sequence[str], scores: pd.DataFrame) -> pd.DataFrame:
    tests = results.paired(scores, first, others)
    tests = tests[(tests["measure"] == RELATIVE_LOSS.column) & (tests["pairs"] > 0)]
    return from_pairs(tests).assign(case=tests["second"], model=_model_of(scores))


def _at_equal_budget(first: str, others: Sequence[str], scores: pd.DataFrame) -> pd.DataFrame:
    return _loss_ratios(first, others, results.at_equal_budget(scores))


def _against_longer_searches(scores: pd.DataFrame) -> pd.DataFrame:
    longer = scores[scores["method"].isin(LONGER) & (scores["rounds"] > ENSEMBLE_SIZE)]
    names = [f"{row.method}, {row.rounds:.0f} rounds" for row in longer.itertuples()]
    both = pd.concat([scores[scores["method"] == META_INFORMED], longer.assign(method=names)])
    return _loss_ratios(META_INFORMED, sorted(set(names)), both) if names else longer


def _spread_over_seeds(scores: pd.DataFrame) -> pd.DataFrame:
    """The standard deviation of the log loss, in percent: Meta-Informed's less each search's."""
    scores = results.at_equal_budget(scores)
    logs = scores.assign(value=100 * RELATIVE_LOSS.forward(scores["relative_loss"]))
    spreads = logs.groupby(["task", "method"])["value"].std().unstack()
    rows = [
        {"case": search, "model": _model_of(scores)} | paired_test(spreads[META_INFORMED], spreads[search])
        for search in SEARCHES
    ]
    return from_pairs(pd.DataFrame(rows))


def _model_of(scores: pd.DataFrame) -> str:
    return ", ".join(scores["model"].dropna().unique())


def _ratio(name: str, first: str, others: Sequence[str], true_between: tuple[float, float]) -> Claim:
    return Claim(name, results.gather, partial(_at_equal_budget, first, others), true_between, "tasks")


TRIALS, SETS = "02_qwen_sweep/trials", "support sets"
CLAIMS = [
    Claim("formula", "01_ridge_theory/errors", _worst_gap, SAME_ERROR, "settings"),
    Claim("ridge_learning", TRIALS, _with_more_examples, NEGATIVE, SETS),
    Claim("ridge_baselines", TRIALS, _against_baselines, NEGATIVE, SETS),
    Claim("temperature", TRIALS, partial(_highest_less_lowest, "temperature"), SAME_REGRET, SETS),
    Claim("markdown", "03_kaggle_metadata/tokens", _tokens_saved, (0.2, 0.4), "tasks"),
    _ratio("meta_informed_beats_search", META_INFORMED, SEARCHES, LOWER_LOSS),
    _ratio("zero_shot_beats_search", ZERO_SHOT, SEARCHES, LOWER_LOSS),
    _ratio("examples_help", META_INFORMED, [ZERO_SHOT], LOWER_LOSS),
    _ratio("adaptation", META_INFORMED, ["Context-Random", WRONG_METADATA, PAPER, TUNED], LOWER_LOSS),
    _ratio("long_search_stays_ahead", META_INFORMED, [REFERENCE], HIGHER_LOSS),
    Claim("efficiency", results.with_baselines, _against_longer_searches, LOWER_LOSS, "tasks"),
    Claim("stability", results.with_baselines, _spread_over_seeds, NEGATIVE, "tasks"),
    Claim(
        "order", results.with_shuffles, partial(_loss_ratios, SHUFFLES[0], SHUFFLES[1:]), SAME_LOSS, "tasks"
    ),
]
