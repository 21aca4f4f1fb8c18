"""The results of the two ridge notebooks in words."""

import pandas as pd
from scipy import stats

from lib.studies.ridge import regrets

FEW_TARGETS = 50
REFERENCE = "Best constant"


def of_theory(errors: pd.DataFrame, small_classes: pd.DataFrame) -> str:
    """From the tables of `simulation.compare_errors` and `simulation.compare_small_classes`."""
    gaps = (errors["theory"] - errors["simulated"]).abs()
    worst, smallest = errors.loc[gaps.idxmax()], small_classes.loc[small_classes["class_size"].idxmin()]
    margin = stats.norm.ppf(0.95) * worst["standard_error"]
    return (
        f"Over {len(errors)} settings, the formula's test error is within {gaps.max():.4f} of that of "
        f"trained classifiers. That largest gap is at d = {worst['dimension']:.0f} and a penalty of "
        f"{worst['penalty']:g}, where the simulation is itself uncertain by ±{margin:.4f} (90% interval). "
        f"On the paper's tasks with {smallest['class_size']:.0f} points in each class, the mean gap is "
        f"{smallest['mean_gap']:.4f}, and the penalty that the formula picks has a simulated regret of "
        f"{smallest['regret_of_formula']:.5f}."
    )


def of_sweep(trials: pd.DataFrame) -> str:
    """Each model against the best constant, at the largest k that fitted its context."""
    differences, means = regrets.against(trials, REFERENCE), regrets.by_k(trials).set_index(["label", "k"])
    lines = []
    for model in trials["model"].dropna().unique():
        if (own := differences[differences["label"] == model]).empty:
            lines.append(f"{model}: no prompt fitted its context, so there is no result.")
            continue
        row = own.loc[own["k"].idxmax()]
        lines.append(
            f"{model}: with {row['k']} solved tasks its mean regret is {means['mean'][model, row['k']]:.5f}. "
            f"Minus the best constant's, that is {_described(row)}, over {row['pairs']} support sets."
        )
    if (targets := len(trials.groupby(["support_set", "target"]))) < FEW_TARGETS:
        lines.append(
            f"With {targets} targets this run is a rehearsal: it is too small to show an effect, or to be "
            "compared with the paper's numbers."
        )
    return "\n\n".join(lines)


def against_baselines(differences: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """The models' rows of `regrets.against` at each one's largest k, in words."""
    models = differences[differences["label"].isin(trials["model"])]
    largest = models[models["k"] == models.groupby("label")["k"].transform("max")]
    described = largest.assign(regret_minus_baseline=[_described(row) for _, row in largest.iterrows()])
    table = described.rename(columns={"label": "model", "reference": "baseline"})
    return table.set_index(["model", "k", "baseline"])[["regret_minus_baseline"]].sort_index()


def _described(row: pd.Series) -> str:
    if pd.isna(row["low"]):
        return f"{row['difference']:+.5f} (too little variation for an interval)"
    verdict = "better" if row["high"] < 0 else "worse" if row["low"] > 0 else "no difference shown"
    return f"{row['difference']:+.5f} (90% interval {row['low']:+.5f} to {row['high']:+.5f}: {verdict})"
