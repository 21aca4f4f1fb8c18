"""A model's summary in words, for the terminal and the report alike."""

from typing import Any

from lib.automl.model import Model
from lib.automl.preparation import Prepared
from lib.tables.errors import listed

TASKS = {
    "regression": "regression",
    "binary": "binary classification",
    "multiclass": "multiclass classification",
}


def task_line(prepared: Prepared) -> str:
    target = prepared.target
    classes = f" of {listed(target.classes, 5)}" if target.classes else ""
    positive = prepared.metric.positive
    scored = "" if positive is None else f" of {listed([target.classes[positive]])}"
    return (
        f"Predicting {listed([prepared.name])} from {len(set(prepared.schema.sources)):,} columns of "
        f"{len(target.values):,} rows: {TASKS[target.kind]}{classes}, scored by "
        f"{prepared.metric.name}{scored}."
    )


def score_lines(model: Model) -> list[str]:
    summary = model.summary
    better = "higher" if summary.higher_is_better else "lower"
    lines = [
        f"Out-of-fold {summary.metric}: {summary.score:.5g} ({better} is better), on {summary.scored_rows:,} "
        f"rows in {summary.folds} fold{'s' * (summary.folds > 1)} {summary.split}.",
        f"The configurations came from {summary.proposers}.",
    ]
    if model.threshold is not None:
        label, least = (
            model.classes[summary.positive],
            model.threshold if summary.positive else 1 - model.threshold,
        )
        lines.append(f"{listed([label])} is predicted above a probability of {least:.3g}.")
    return lines


def leaderboard_cells(model: Model) -> list[list[str]]:
    """A row of headings, then a row for each configuration."""

    def cells(row: dict[str, Any]) -> list[str]:
        return [
            row["family"],
            row["proposer"],
            f"{row['weight']:.2f}" if row["weight"] else "",
            "" if row["score"] is None else f"{row['score']:.5g}",
            str(row["folds"]),
            f"{row['seconds']:.1f}",
            ": ".join(filter(None, [row["status"], row["reason"]])),
        ]

    headings = ["model", "from", "weight", model.summary.blend_metric, "folds", "CPU s", "outcome"]
    return [headings, *map(cells, model.summary.leaderboard)]


def closing_text(model: Model) -> str:
    rows = leaderboard_cells(model)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join([*table, "", *score_lines(model)])
