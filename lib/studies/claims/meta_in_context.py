"""The claims of "Meta-in-context learning in large language models". Intervals are 95%."""

from collections.abc import Callable, Sequence

import pandas as pd

from lib.studies.claims.verdicts import NEGATIVE, POSITIVE, Claim, from_pairs
from lib.studies.meta_icl.analysis import LEVEL, per_agent
from lib.studies.meta_icl.design import NONE, RELATED
from lib.studies.meta_icl.functions.study import with_distances
from lib.studies.meta_icl.regression.study import with_extremes
from lib.studies.stats import paired_test


def _rows(condition: str, cases: Sequence[str] = ()) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """The language models' rows of a table that holds estimates already."""

    def pick(table: pd.DataFrame) -> pd.DataFrame:
        rows = table[table["model"].notna()].query(condition)
        case = [", ".join(values) for values in rows[list(cases)].to_numpy().tolist()]
        return rows.assign(model=rows["agent"], case=case, count=rows["episodes"])

    return pick


def _change(
    table: pd.DataFrame, value: str, column: str, before: object, after: object, by: Sequence[str] = ()
) -> pd.DataFrame:
    """For each model, `value` where `column` is `after`, minus where it is `before`, paired by episode."""

    def test(rows: pd.DataFrame) -> list[dict[str, float]]:
        means = rows.pivot_table(value, "episode", column).reindex(columns=[before, after])
        return [paired_test(means[after], means[before], LEVEL)]

    tests = from_pairs(per_agent(table[table["model"].notna()], test, by))
    return tests.assign(model=tests["agent"])


def _prior_distance(priors: pd.DataFrame) -> pd.DataFrame:
    change = _change(with_distances(priors), "mean_distance", "task", 1, priors["task"].max(), ["family"])
    return change.assign(case=change["family"])


def _first_extremes(trials: pd.DataFrame) -> pd.DataFrame:
    return _change(with_extremes(trials[trials["trial"] == 1]), "extreme_percent", "context", NONE, RELATED)


FUNCTIONS, BANDIT, TABLES, MMLU = (
    "10_function_learning",
    "11_two_armed_bandit",
    "12_real_world_regression",
    "13_mmlu",
)
TRIAL, TASK = (f"regression == 'trial + task' and term == '{term}'" for term in ("trial", "task"))
SIMILARITY, GAINS = "term == 'similarity'", "gain != 'format'"
CLAIMS = [
    Claim(name, table, estimate, true_between, "questions" if table.startswith(MMLU) else "episodes")
    for name, table, estimate, true_between in (
        ("function_trials", f"{FUNCTIONS}/effects", _rows(TRIAL, ["family"]), NEGATIVE),
        ("function_tasks", f"{FUNCTIONS}/effects", _rows(TASK, ["family"]), NEGATIVE),
        ("function_priors", f"{FUNCTIONS}/priors", _prior_distance, NEGATIVE),
        ("function_similarity", f"{FUNCTIONS}/effects", _rows(SIMILARITY, ["family"]), NEGATIVE),
        ("bandit_trials", f"{BANDIT}/effects", _rows(TRIAL), NEGATIVE),
        ("bandit_tasks", f"{BANDIT}/effects", _rows(TASK), NEGATIVE),
        ("bandit_strategy", f"{BANDIT}/strategies", _rows("term == 'V x task'"), POSITIVE),
        ("bandit_similarity", f"{BANDIT}/effects", _rows(SIMILARITY), NEGATIVE),
        ("regression_gain", f"{TABLES}/gains", _rows(GAINS, ["gain"]), POSITIVE),
        ("regression_extremes", f"{TABLES}/trials", _first_extremes, NEGATIVE),
        ("regression_similarity", f"{TABLES}/effects", _rows(SIMILARITY), NEGATIVE),
        ("mmlu_gain", f"{MMLU}/gains", _rows("shots == 0 and gain == 'total'", ["scoring"]), POSITIVE),
        ("mmlu_similarity", f"{MMLU}/effects", _rows(SIMILARITY, ["scoring"]), POSITIVE),
    )
]
