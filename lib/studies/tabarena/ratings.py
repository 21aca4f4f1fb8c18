"""Our errors beside the published ones: Elo, ratios and wins, and the sentences that report them."""

import numpy as np
import pandas as pd

from lib.studies.run import Run
from lib.studies.stats import paired_test
from lib.studies.tabarena.fits import ADDED, ALONE

ANCHOR, RIVAL = "RF (default)", "AutoGluon 1.4 (best, 4h)"  # the first is rated 1,000
OURS = "metablend "
RESAMPLES = 200


def published(run: Run) -> pd.DataFrame:
    return pd.read_csv(run.data / "tabarena/published.csv")


def standing(run: Run, ours: pd.DataFrame) -> pd.DataFrame | None:
    """On one table, the errors of our efforts, of the three best published methods and of two known ones."""
    if ours.empty:
        return None
    theirs = published(run).query("dataset == @ours.task.iloc[0]").set_index("method")["metric_error"]
    errors = pd.concat([theirs, ours.set_index(OURS + ours["effort"])["error"]]).sort_values()
    table = pd.DataFrame({"error": errors, f"place of {len(errors)}": errors.rank(method="min").astype(int)})
    known = errors.index.str.startswith(OURS) | errors.index.isin([ANCHOR, RIVAL, *errors.index[:3]])
    return table[known]


def elo(errors: pd.DataFrame) -> pd.Series:
    """A Bradley-Terry fit to the columns' wins over the rows, with ties as halves."""
    values = errors.to_numpy()
    wins = (np.sign(values[:, None, :] - values[:, :, None]) + 1).sum(axis=0) / 2
    np.fill_diagonal(wins, 0)
    wins, strengths = wins + 1e-6, np.ones(len(wins))  # so that a method with no win has a rating
    games, won = wins + wins.T, wins.sum(axis=1)
    for _ in range(1000):
        strengths = won / (games / (strengths[:, None] + strengths)).sum(axis=1)
    points = pd.Series(400 * np.log10(strengths), errors.columns)
    return points - points[ANCHOR] + 1000


def rate(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """Every method, with one of our efforts at a time in the pool."""
    errors, times = (
        theirs.pivot_table(each, "dataset", "method") for each in ("metric_error", "time_train_s")
    )
    pools = []
    for effort, own in ours.set_index("task").groupby("effort", sort=False):
        pool = errors.loc[own.index].dropna(axis=1).assign(**{(name := f"{OURS}{effort}"): own["error"]})
        resampled = (elo(pool.sample(frac=1, replace=True, random_state=seed)) for seed in range(RESAMPLES))
        low, high = np.quantile([points[name] - points[RIVAL] for points in resampled], [0.05, 0.95])
        table = {
            "elo": (points := elo(pool)),
            "lead_over_autogluon": points - points[RIVAL],
            "lead_low": {name: low},
            "lead_high": {name: high},
            "median_seconds": times.loc[own.index]
            .assign(**{name: own["cpu_seconds"].astype(float)})
            .median(),
            "error_over_autogluon": np.exp(np.log(pool.div(pool[RIVAL], axis=0)).mean()),
            "wins_over_autogluon": pool.lt(pool[RIVAL], axis=0).sum(),
            "reported_over_held_out": {name: np.exp(np.log(own["reported_error"] / own["error"]).mean())},
        }
        pools.append(pd.DataFrame(table, pool.columns).assign(effort=effort, tables=len(own)))
    return pd.concat(pools).rename_axis("method").reset_index()


def headline(run: Run, ours: pd.DataFrame) -> pd.DataFrame | None:
    """Save the errors and every method's rating, and return the ratings of our efforts."""
    if ours.empty:
        return None
    table = run.save_table("ratings", rate(run.save_table("errors", ours), published(run)))
    own = table[table["method"].str.startswith(OURS)].set_index("effort")
    return own.drop(columns=["method", "profile"], errors="ignore").round(3)


def verdict(ours: pd.DataFrame, rated: pd.DataFrame | None) -> str:
    if rated is None:
        return "No table was here, so nothing was measured."
    timed = rated.dropna(subset="median_seconds")
    sentences = [
        f"`{effort}` has an Elo of {row.elo:.0f} on {row.tables:.0f} tables, in a median of "
        f"{row.median_seconds:.0f} CPU seconds. That is {row.lead_over_autogluon:+.0f} points against "
        f"AutoGluon's four hours (90% interval {row.lead_low:+.0f} to {row.lead_high:+.0f})."
        for effort, row in timed.iterrows()
    ]
    logs = ours.assign(log=np.log(ours["error"])).pivot_table("log", "task", "effort")
    for effort, subject in ((ALONE, "The language model's ten alone"), (ADDED, "Added to `fast`, they")):
        if {effort, "fast"} <= set(logs):
            test = paired_test(logs[effort], logs["fast"])
            ratio, low, high = np.exp([test["difference"], test["low"], test["high"]])
            sentences.append(
                f"{subject} give {ratio:.3f} times the error of `fast` (90% interval {low:.3f} to "
                f"{high:.3f}), and a lower one on {(logs[effort] < logs['fast']).sum()} tables."
            )
    return "\n\n".join(sentences)
