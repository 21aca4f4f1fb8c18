"""A model's summary in words, for the terminal and the report alike."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from lib.automl.description import description
from lib.automl.model import Candidate, Model
from lib.tables.errors import counted, listed

if TYPE_CHECKING:
    from lib.automl.preparation import Prepared

TASKS = {
    "regression": "regression",
    "binary": "binary classification",
    "multiclass": "multiclass classification",
}


def task_line(prepared: "Prepared") -> str:
    target = prepared.target
    classes = f" of {listed(target.classes, 5)}" if target.classes else ""
    positive = prepared.metric.positive
    scored = "" if positive is None else f" of {listed([target.classes[positive]])}"
    return (
        f"Predicting {listed([prepared.name])} from {counted(len(prepared.schema.names), 'column')} of "
        f"{len(target.values):,} rows: {TASKS[target.kind]}{classes}, scored by "
        f"{prepared.metric.name}{scored}."
    )


def score_lines(model: Model) -> list[str]:
    summary = model.summary
    better = "higher" if summary.higher_is_better else "lower"
    lines = [
        f"Out-of-fold {summary.metric}: {summary.score:.5g} ({better} is better), on {summary.scored_rows:,} "
        f"rows in {summary.folds} fold{'s' * (summary.folds > 1)} {summary.split}.",
    ]
    if summary.constant_score is not None:
        lines[0] += f" A constant guess scores {summary.constant_score:.5g}."
    lines.append(f"The configurations came from {summary.proposers}.")
    if isinstance(model.threshold, list):
        lines.append(f"Rare classes are favoured in choosing a label, as suits {summary.metric}.")
    elif model.threshold is not None:
        label, least = (
            model.classes[summary.positive],
            model.threshold if summary.positive else 1 - model.threshold,
        )
        lines.append(f"{listed([label])} is predicted above a probability of {least:.3g}.")
    return lines


def leaderboard_cells(model: Model) -> list[list[str]]:
    """A row of headings, then a row for each configuration."""

    def cells(row: Candidate) -> list[str]:
        return [
            str(row["values"].get("name", row["family"])),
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
    return "\n".join([_aligned(leaderboard_cells(model)), "", *score_lines(model)])


def facts_line(model: Model) -> str:
    summary, classes = model.summary, f" of {listed(model.classes)}" if model.classes else ""
    return (
        f"{TASKS[model.kind].capitalize()}{classes}, from {summary.rows:,} rows, in {summary.seconds:.1f} s."
    )


def description_text(model: Model) -> str:
    found, (headings, *candidates) = description(model), leaderboard_cells(model)
    columns = [["column", "type", "read as"], *(list(column.values()) for column in found["columns"])]
    notes = [f"Warning: {each}" for each in found["warnings"]] + [f"Note: {each}" for each in found["notes"]]
    parts = [
        "\n".join([f"Predicts {listed([model.target])}. {facts_line(model)}", *score_lines(model)]),
        _aligned(columns),
        _aligned([row[:5] for row in [headings, *candidates] if row[2]]),
        "\n".join(notes),
        f"Versions: {', '.join(map(' '.join, found['versions'].items()))}.",
    ]
    return "\n\n".join(filter(None, parts))


def evaluation_cells(found: dict[str, Any]) -> list[list[str]]:
    return [["metric", "given rows", "constant guess", "out of fold", "better"]] + [
        [
            name,
            *(figure(each[key]) for key in ("score", "constant", "out_of_fold")),
            "higher" if each["higher_is_better"] else "lower",
        ]
        for name, each in found["metrics"].items()
    ]


def evaluation_text(found: dict[str, Any], by: str | None) -> str:
    positive = "" if found["positive"] is None else f" The positive class is {listed([found['positive']])}."
    parts = [
        f"Scored {counted(found['rows'], 'row')} of {listed([found['target']])}.{positive}",
        _aligned(evaluation_cells(found)),
    ]
    if by is not None:
        rows = [
            [
                part["value"] or "(blank)",
                f"{part['rows']:,}",
                *(figure(part[name]) for name in found["metrics"]),
            ]
            for part in found["by"]
        ]
        parts.append(_aligned([[by, "rows", *found["metrics"]], *rows]))
    return "\n\n".join(parts)


def figure(score: float | None) -> str:
    return "-" if score is None else f"{score:.5g}"


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    rows = [[" ".join(cell.split()) for cell in row] for row in rows]  # a cell may hold a line break
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
