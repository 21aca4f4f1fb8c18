"""One self-contained page about a model. The templates escape every word that they are given."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from lib.automl import wording
from lib.automl.charts import Axis, Chart, histogram
from lib.automl.effects import effects
from lib.automl.importance import importance_on
from lib.automl.model import Confusion, Model
from lib.automl.scoring import evaluation
from lib.automl.table import Table
from lib.store import atomic
from lib.tables.errors import listed

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)
THRESHOLDS_SHOWN = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
CALIBRATION_AXES = {
    "regression": ("mean prediction", "mean target"),
    "binary": ("predicted probability", "observed share"),
    "multiclass": ("probability of the predicted class", "share that was right"),
}


def write_report(model: Model, path: str | Path, table: Table | None = None) -> None:
    text = page(model, table)
    with atomic(Path(path)) as scratch:
        scratch.write_text(text, "utf-8", "backslashreplace")


def page(model: Model, table: Table | None = None) -> str:
    """With labelled rows in `table`, the model is also scored on them, and importance is measured anew."""
    return TEMPLATES.get_template("page.html").render(_contents(model, table))


def fragment(model: Model, table: Table | None = None) -> str:
    """The report's body, whose styles reach nothing outside it."""
    return TEMPLATES.get_template("report.html").render(_contents(model, table))


def _contents(model: Model, table: Table | None) -> dict[str, Any]:
    summary, given = model.summary, evaluation(model, table) if table else None
    importance = importance_on(model, table) if table else summary.importance
    cards = [(f"{summary.metric}, out of fold", summary.score), ("a constant guess", summary.constant_score)]
    scores = [
        ["metric", "out of fold"],
        *([name, wording.figure(each)] for name, each in summary.scores.items()),
    ]
    if given:
        cards.append((f"{given['metric']} on {given['rows']:,} given rows", given["score"]))
        scores = wording.evaluation_cells(given)
    aside = sorted({*model.columns} - {*model.schema.names})
    confusion = summary.curves.get("confusion", Confusion(classes=[], counts=[]))
    labels = [*(model.classes[number] for number in confusion["classes"]), "others"]
    top = [name for name, rise in importance["rises"] if rise > 0] if importance else []
    return {
        "model": model,
        "given": given,
        "facts": wording.facts_line(model),
        "cards": [(label, wording.figure(value)) for label, value in cards if value is not None],
        "score_lines": wording.score_lines(model),
        "scores": scores,
        "doubts": [*summary.warnings, *_doubts(model, given)],
        "segments": [
            [each["column"], each["rows"], f"{each['share']:.0%}", f"{each['ratio']:.1f} times"]
            for each in summary.segments or ()
        ],
        "importance": importance,
        "effects": [] if model.typical is None else list(_effects(model, top)),
        "plots": list(_plots(model)),
        "thresholds": [
            [f"{cut:g}", *(f"{share:.1%}" for share in shares)]
            for cut, *shares in summary.curves.get("thresholds", ())
            if cut in THRESHOLDS_SHOWN
        ],
        "confusion": list(zip(labels, confusion["counts"], strict=False)),
        "leaderboard": wording.leaderboard_cells(model),
        "notes": [
            *summary.notes,
            *(given["notes"] if given else ()),
            *[f"These columns were ignored: {listed(aside, 50)}."] * bool(aside),
        ],
    }


def _doubts(model: Model, given: dict[str, Any] | None) -> Iterator[str]:
    summary, sign = model.summary, 1 if model.summary.higher_is_better else -1
    if (constant := summary.constant_score) is None:
        return
    gain, own = sign * (summary.score - constant), given and given["metrics"].get(summary.metric)
    if gain <= 0.01 * abs(constant):
        yield "The model is hardly better than a constant guess. The columns may not predict the target."
    elif own and None not in own.values() and sign * (own["score"] - own["constant"]) < gain / 2:
        yield (
            "On the given rows, the model keeps under half of its lead over a constant guess. They may "
            "differ from the training rows, or the folds may have needed --group or --time."
        )


def _effects(model: Model, names: list[str]) -> Iterator[Chart]:
    found = effects(model, names)
    for each in found:
        name, values, means = each["column"], each["values"], each["means"]
        label = f"probability of {each['label']}" if model.classes else model.target
        # One scale for all, so that a small effect looks small.
        outcome = Axis.round(label, [mean for other in found for mean in other["means"]])
        if isinstance(values[0], str):
            levels = sorted(zip(values, means, strict=True), key=lambda pair: -pair[1])
            yield Chart(f"By {name}.", outcome, Axis(name), levels=levels)
        else:
            points = list(zip(values, means, strict=True))
            across = Axis.round(name, values, "," if np.max(np.abs(values)) >= 10_000 else "")
            yield Chart(f"By {name}.", across, outcome, {"": points}, points)


def _plots(model: Model) -> Iterator[Chart]:
    curves = model.summary.curves
    if points := curves.get("roc"):
        shown = model.summary.positive if "thresholds" in curves else 1  # version 1 drew the second class
        caption = f"ROC curve for the class {listed([model.classes[shown]])}. The diagonal is chance."
        yield Chart(
            caption, Axis("false positive rate"), Axis("true positive rate"), {"": points}, diagonal=True
        )
    if cuts := curves.get("thresholds"):
        lines = {
            name: [(row[0], row[place]) for row in cuts]
            for place, name in enumerate(["precision", "recall"], 1)
        }
        caption = (
            f"of {listed([model.classes[model.summary.positive]])}, by the threshold on its probability."
        )
        yield Chart(caption, Axis("threshold"), Axis("precision, recall"), dict(lines))
    if points := curves.get("calibration"):
        labels = CALIBRATION_AXES[model.kind]
        x, y = (Axis(label) if model.classes else Axis.round(label, np.ravel(points)) for label in labels)
        caption = "Calibration. Each point is a bin of rows, and the diagonal is unbiased."
        yield Chart(caption, x, y, dots=points, diagonal=True)
    if bins := curves.get("errors"):
        caption = "Errors. The outermost bars take in the tails."
        yield histogram(caption, bins, "prediction minus target", "share of rows")
