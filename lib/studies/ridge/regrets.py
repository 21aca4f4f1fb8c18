"""Summaries of the scored trials. Targets of one support set are not independent, so the set is the unit."""

from collections.abc import Callable

import pandas as pd

from lib.studies.run import Run
from lib.studies.stats import mean_interval, paired_test

VERSION = 1
NOTEBOOK_TRIALS = "02_qwen_sweep/trials"
COLUMNS = [
    "method",
    "model",
    "support_set",
    "target",
    "k",
    "temperature",
    "status",
    "draws",
    "reply",
    "penalty",
    "regret",
]


def combine(*tables: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True).reindex(columns=COLUMNS)


def gather(run: Run) -> pd.DataFrame:
    """Notebook 02's trials and each entered contestant's. A `source` has baselines on its own targets."""
    entered = run.find_tables("contestants/*/trials")
    names = [NOTEBOOK_TRIALS, *entered] if run.has_table(NOTEBOOK_TRIALS) or not entered else entered
    return pd.concat([run.table(name).assign(source=name) for name in names], ignore_index=True)


def by_source(trials: pd.DataFrame) -> list[pd.DataFrame]:
    return [own for _, own in trials.groupby("source", sort=False)] if "source" in trials else [trials]


def for_each(summary: Callable[[pd.DataFrame], pd.DataFrame]) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """Apply a summary to one source at a time, so that methods are compared on the same targets."""
    return lambda trials: pd.concat(map(summary, by_source(trials)), ignore_index=True)


def comparable(trials: pd.DataFrame) -> pd.DataFrame:
    """Add `label`, the model or else the method. Drop a model's k if any of its prompts did not fit."""
    trials = trials.assign(label=trials["model"].astype(object).fillna(trials["method"]))
    return trials[~trials["status"].eq("too long").groupby([trials["label"], trials["k"]]).transform("any")]


def by_k(trials: pd.DataFrame) -> pd.DataFrame:
    """Mean regret over targets and temperatures, with its 90% interval."""
    return mean_interval(comparable(trials), "regret", ["label", "k"], "support_set")


def by_temperature(trials: pd.DataFrame) -> pd.DataFrame:
    answers = comparable(trials).query("method == 'LLM'")
    return mean_interval(answers, "regret", ["label", "temperature", "k"], "support_set")


def validity(trials: pd.DataFrame) -> pd.DataFrame:
    """For each model and k: the share of invalid draws, and of trials left with no valid answer."""
    answers = trials[trials["method"] == "LLM"]
    counts = (
        answers.assign(
            trials=1,
            invalid_draws=answers["draws"] - answers["status"].eq("ok"),
            unanswered=answers["status"].eq("invalid"),
            too_long=answers["status"].eq("too long"),
        )
        .groupby(["model", "k"], sort=False)[["trials", "too_long", "draws", "invalid_draws", "unanswered"]]
        .sum()
        .astype(int)
    )
    return counts.assign(
        invalid_share=counts["invalid_draws"] / counts["draws"],
        unanswered_share=counts["unanswered"] / (counts["trials"] - counts["too_long"]),
    ).reset_index()


def against(trials: pd.DataFrame, *references: str) -> pd.DataFrame:
    """Each method's regret minus each reference's on the same trials, at every k that both have."""
    means = comparable(trials).pivot_table("regret", ["k", "support_set"], "label", sort=False)
    rows = [
        {"label": label, "reference": reference, "k": k} | paired_test(sets[label], sets[reference])
        for reference in references
        for k, sets in means.groupby("k")
        for label in sets.dropna(axis="columns")
        if label != reference and reference in sets.dropna(axis="columns")
    ]
    return pd.DataFrame(rows, columns=["label", "reference", "k", "pairs", "difference", "low", "high", "p"])
