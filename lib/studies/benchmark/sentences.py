"""The closing sentences of notebooks 03 to 05, and Figure 3's title. `results` words the comparisons."""

import pandas as pd

from lib.proposers.base import ENSEMBLE_SIZE
from lib.studies.benchmark import methods, results
from lib.studies.benchmark.methods import short_name
from lib.studies.benchmark.results import change_in_words, interval_in_words
from lib.studies.stats import mean_interval


def headline(scores: pd.DataFrame) -> str:
    """The contestant that does best against the plainest short search, or else against the long one."""
    search, words = methods.SEARCHES[0], f"a {ENSEMBLE_SIZE}-trial search"
    if search not in set(scores["method"]):
        search, words = methods.REFERENCE, "the long search"
    against = results.for_each(lambda own: results.loss_ratios(own, [(results.lead_method(own), search)]))
    if (pairs := against(scores)).empty:
        return ""
    best = next(pairs.sort_values("ratio").itertuples())
    return (
        f"The models that {short_name(best.model)} picks have {change_in_words(best.ratio)} loss than {words}"
        f"\n({best.first} against {search}; {interval_in_words(best.low, best.high)})"
    )


def tokens_saved(tokens: pd.DataFrame) -> str:
    indented, compact = (_share(tokens, f"saved_on_{form}") for form in ("json", "compact_json"))
    return (
        f"Over {len(tokens)} tasks, Markdown saves {indented} of the tokens of indented JSON, "
        f"and {compact} of those of compact JSON."
    )


def long_search(scores: pd.DataFrame, members: pd.DataFrame) -> str:
    weights = members.groupby("family")["weight"].sum() / len(scores)
    shares = scores.assign(beaten=scores["holdout_rank"] / 100)
    return (
        f"Over {len(scores)} tasks, the blend of all {scores['rounds'].max()} trials beats "
        f"{_share(shares, 'beaten')} of the blends of a few random trials on held-out rows. "
        f"It keeps {scores['members'].mean():.1f} models on average, and {weights.idxmax()} has the most "
        f"weight, {weights.max():.0%}."
    )


def proposals_made(proposals: pd.DataFrame) -> str:
    lines = []
    for (model, method), own in proposals.groupby(["model", "method"], sort=False):
        lines.append(
            f"{short_name(model)}, {method}: {own['status'].eq('proposed').sum()} of {len(own)} prompts gave "
            f"{ENSEMBLE_SIZE} distinct models, in {own['draws'].mean():.1f} replies on average."
        )
        if method != methods.ZERO_SHOT and own["copied_share"].notna().any():
            lines[-1] += f" Of those models, {_share(own, 'copied_share')} are copies of an example's."
    return "\n".join(lines)


def _share(table: pd.DataFrame, column: str) -> str:
    """The mean of a share over tasks. Student's interval is cut where it passes what a share can be."""
    [row] = mean_interval(table.assign(group=0), column, ["group"], "task").itertuples()
    low, high = max(row.low, 0) if table[column].min() >= 0 else row.low, min(row.high, 1)
    interval = f"90% interval: {low:.0%} to {high:.0%}" if low < high else "no interval"
    return f"{row.mean:.0%} ({interval})"
