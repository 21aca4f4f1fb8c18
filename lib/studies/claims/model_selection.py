"""The claims of the model-selection paper. Intervals are 90%."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from lib.proposers.base import ENSEMBLE_SIZE
from lib.studies import standings
from lib.studies.benchmark import methods, results
from lib.studies.benchmark.methods import META_INFORMED, NAMES_HIDDEN, SEARCHES, SWAPPED, ZERO_SHOT
from lib.studies.benchmark.results import RELATIVE_LOSS, Summary
from lib.studies.claims.verdicts import NEGATIVE, Claim, from_pairs
from lib.studies.ridge import regrets
from lib.studies.stats import mean_interval, paired_test

Pairs = Sequence[Sequence[str]]
# A list or a proposer is judged in Meta-Informed's place.
LEADS = (META_INFORMED, methods.FIXED_LIST, methods.PROPOSER)
RIDGE_BASELINES = ("Geometric mean", "Logistic regression", "Best constant")
LEAKY = SWAPPED[META_INFORMED]  # that reply's prompt may have shown the blend of the table it is scored on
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
    tests = regrets.against(trials, *RIDGE_BASELINES)
    tests = tests[tests["label"].isin(trials["model"]) & (tests["k"] == trials["k"].max())]
    return from_pairs(tests).rename(columns={"label": "model", "reference": "case"})


def _highest_less_lowest(column: str, trials: pd.DataFrame) -> pd.DataFrame:
    """Each model's regret at the two ends of `column`."""
    rows = []
    for model, own in regrets.comparable(trials).groupby("model", sort=False):
        if (means := own.pivot_table("regret", "support_set", column)).shape[1] > 1:
            case = f"{column} = {means.columns[-1]:g} minus {column} = {means.columns[0]:g}"
            rows.append({"model": model, "case": case} | paired_test(means.iloc[:, -1], means.iloc[:, 0]))
    return from_pairs(pd.DataFrame(rows))


def _with_more_examples(trials: pd.DataFrame) -> pd.DataFrame:
    """The paper starts at one example. A model that copies it does worse there than with none."""
    changes = (_highest_less_lowest("k", each) for each in (trials[trials["k"] > 0], trials))
    return pd.concat(changes).drop_duplicates()


def _tokens_saved(tokens: pd.DataFrame) -> pd.DataFrame:
    shares = mean_interval(tokens, "saved_on_json", ["model"], "task")
    return shares.rename(columns={"mean": "estimate", "n": "count"})


def _named(tests: pd.DataFrame, subject: str) -> pd.DataFrame:
    """A case is the method compared with. The first method is named only if it is not the claim's subject."""
    cases = [
        (second if first == subject else f"{first} over {second}") + " (leaky)" * (second == LEAKY)
        for first, second in zip(tests["first"], tests["second"], strict=True)
    ]
    return from_pairs(tests).assign(case=cases)


def _loss_ratios(pairs: Pairs, scores: pd.DataFrame) -> pd.DataFrame:
    return _named(results.loss_ratios(scores, pairs), pairs[0][0])


def _against_longer_searches(scores: pd.DataFrame) -> pd.DataFrame:
    longer = scores[scores["method"].isin(methods.LONGER) & (scores["rounds"] > ENSEMBLE_SIZE)]
    names = [f"{row.method}, {row.rounds:.0f} trials" for row in longer.itertuples()]
    both = pd.concat([results.at_equal_budget(scores), longer.assign(method=names)])
    return _loss_ratios(list(product(LEADS, sorted(set(names)))), both) if names else pd.DataFrame()


def _spread_over_seeds(scores: pd.DataFrame) -> pd.DataFrame:
    """The standard deviation of the log loss, in percent: the contestant's minus each search's."""
    scores = results.at_equal_budget(scores)
    logs = scores.assign(value=100 * RELATIVE_LOSS.forward(scores["relative_loss"]))
    spreads = logs.groupby(["task", "method"])["value"].std().unstack().reindex(columns=[*LEADS, *SEARCHES])
    tests = pd.DataFrame(
        {"first": first, "second": search} | paired_test(spreads[first], spreads[search])
        for first, search in product(LEADS, SEARCHES)
    )
    return _named(tests[tests["pairs"] > 0], META_INFORMED)


def _ridge(name: str, estimate: Summary, true_between: tuple[float, float]) -> Claim:
    return Claim(name, regrets.gather, regrets.for_each(estimate), true_between, "support sets")


def _ratio(name: str, true_between: tuple[float, float], *pairs: Sequence[str]) -> Claim:
    estimate = results.for_each(lambda scores: _loss_ratios(pairs, results.at_equal_budget(scores)))
    return Claim(name, standings.scores, estimate, true_between, "tasks")


CONTROLS = (methods.CONTEXT_RANDOM, methods.WRONG_METADATA, LEAKY, *methods.PORTFOLIOS)
CLAIMS = [
    Claim("formula", "01_ridge_theory/errors", _worst_gap, SAME_ERROR, "settings"),
    _ridge("ridge_learning", _with_more_examples, NEGATIVE),
    _ridge("ridge_baselines", _against_baselines, NEGATIVE),
    _ridge("temperature", partial(_highest_less_lowest, "temperature"), SAME_REGRET),
    Claim("markdown", "03_kaggle_metadata/tokens", _tokens_saved, (0.2, 0.4), "tasks"),
    _ratio("meta_informed_beats_search", LOWER_LOSS, *product([*LEADS, NAMES_HIDDEN], SEARCHES)),
    _ratio("zero_shot_beats_search", LOWER_LOSS, *product([ZERO_SHOT], SEARCHES)),
    _ratio("examples_help", LOWER_LOSS, (META_INFORMED, ZERO_SHOT)),
    _ratio("adaptation", LOWER_LOSS, *product(LEADS, CONTROLS), (ZERO_SHOT, SWAPPED[ZERO_SHOT])),
    _ratio("names_do_not_matter", SAME_LOSS, (NAMES_HIDDEN, META_INFORMED)),
    _ratio("long_search_stays_ahead", HIGHER_LOSS, *product(methods.ENTERED, [methods.REFERENCE])),
    Claim("efficiency", standings.scores, results.for_each(_against_longer_searches), LOWER_LOSS, "tasks"),
    Claim("stability", standings.scores, results.for_each(_spread_over_seeds), NEGATIVE, "tasks"),
    Claim(
        "order",
        standings.shuffles,
        results.for_each(partial(_loss_ratios, [methods.SHUFFLES])),
        SAME_LOSS,
        "tasks",
    ),
]
