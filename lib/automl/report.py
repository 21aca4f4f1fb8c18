"""One self-contained page about a model. Every word that comes from a model's file is escaped."""

from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from typing import Any

from lib.automl import charts, wording
from lib.automl.importance import importance_on
from lib.automl.model import Model
from lib.automl.table import Table
from lib.store import atomic
from lib.tables.errors import listed

COLUMNS_SHOWN = 25  # the others are folded away
POLICY = "default-src 'none'; style-src 'unsafe-inline'"  # the browser runs and fetches nothing


def write_report(model: Model, path: str | Path, table: Table | None = None) -> None:
    text = page(model, table)
    with atomic(Path(path)) as scratch:
        scratch.write_text(text, "utf-8", "backslashreplace")


def page(model: Model, table: Table | None = None) -> str:
    """With labelled rows in `table`, importance is measured anew on them."""
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"{_tag('title', f'metablend: {model.target}')}</head>\n"
        f"<body>{fragment(model, table)}</body></html>\n"
    )


def fragment(model: Model, table: Table | None = None) -> str:
    """The report's body, whose styles reach nothing outside it."""
    summary = model.summary
    facts = (
        f"{wording.TASKS[model.kind].capitalize()}, from {summary.rows:,} rows, in {summary.seconds:.1f} s."
    )
    parts = [
        _tag("h1", f"Predicting {model.target}"),
        *(_tag("p", line) for line in (facts, *wording.score_lines(model))),
        *(_tag("p", warning, "warning") for warning in summary.warnings),
        *_leaderboard(model),
        *_plots(model),
        *_importance(importance_on(model, table) if table else summary.importance, table is not None),
    ]
    if summary.reasoning:
        parts += [_tag("h2", "The language model's reasoning"), _tag("p", summary.reasoning, "reasoning")]
    aside = sorted({*model.columns} - {*model.schema.names})
    if notes := [*summary.notes, *([f"These columns were set aside: {listed(aside, 50)}."] if aside else [])]:
        parts += [_tag("h2", "Notes"), f"<ul>{''.join(_tag('li', note) for note in notes)}</ul>"]
    style = Path(__file__).with_name("report.css").read_text("utf-8")
    return "\n".join([f'<style>{style}</style><div class="metablend">', *parts, "</div>"])


def _leaderboard(model: Model) -> Iterator[str]:
    yield _tag("h2", "Leaderboard")
    yield _tag(
        "p",
        "Models that earn no weight on the first folds are dropped, so their scores rest on fewer rows.",
        "aside",
    )
    headings, *rows = wording.leaderboard_cells(model)
    settings = (
        ", ".join(f"{name} {value}" for name, value in row["values"].items())
        for row in model.summary.leaderboard
    )
    yield _table(
        "leaderboard",
        [*headings, "settings"],
        (
            f"{_cells(row)}<td><details><summary>show</summary>{escape(text)}</details></td>"
            for row, text in zip(rows, settings, strict=True)
        ),
    )


def _plots(model: Model) -> Iterator[str]:
    curves = model.summary.curves
    figures = []
    if points := curves.get("roc"):
        chart = charts.against_diagonal(
            points, "false positive rate", "true positive rate", joined=True, unit=True
        )
        figures.append(
            (chart, f"ROC curve for the class {listed(model.classes[1:])}. The diagonal is chance.")
        )
    if points := curves.get("calibration"):
        x, y = {
            "regression": ("mean prediction", "mean target"),
            "binary": ("predicted probability", "observed share"),
            "multiclass": ("probability of the predicted class", "share that was right"),
        }[model.kind]
        chart = charts.against_diagonal(points, x, y, joined=False, unit=bool(model.classes))
        figures.append((chart, "Calibration. Each point is a bin of rows, and the diagonal is unbiased."))
    if bins := curves.get("errors"):
        chart = charts.histogram(bins, "prediction minus target", "share of rows")
        figures.append((chart, "Errors. The outermost bars take in the tails."))
    yield _tag("h2", "Predictions for left-out rows")
    yield '<div class="figures">'
    yield from (f"<figure>{chart}{_tag('figcaption', caption)}</figure>" for chart, caption in figures)
    yield "</div>"
    if confusion := curves.get("confusion"):
        yield _confusion(model, confusion["classes"], confusion["counts"])


def _confusion(model: Model, shown: list[int], counts: list[list[float]]) -> str:
    labels = [*(model.classes[number] for number in shown), "others"][: len(counts)]

    def cells(row: list[float]) -> str:
        shade = 0.5 / (sum(row) or 1)
        return "".join(f'<td style="background:rgba(42,111,176,{shade * n:.2f})">{n:,.0f}</td>' for n in row)

    rows = (_tag("th", label) + cells(row) for label, row in zip(labels, counts, strict=True))
    caption = _tag("p", "Each row is a true class, and each column a predicted one.", "aside")
    return _table("confusion", ["", *labels], rows) + caption


def _importance(found: dict[str, Any] | None, on_given_rows: bool) -> Iterator[str]:
    yield _tag("h2", "Permutation importance")
    surer = "Give the report a labelled table that was not trained on, to measure it well."
    if found is None:
        yield _tag(
            "p", f"The fit did not measure it: time ran out, or the columns were too many. {surer}", "aside"
        )
        return
    yield _tag(
        "p",
        f"How far {found['metric']} rises from {found['loss']:.4g} when one column is shuffled, on "
        f"{found['rows']:,} {'given' if on_given_rows else 'left-out'} rows. "
        "Columns that stand in for each other share their importance, and small rises may be noise. "
        f"{'' if on_given_rows else surer}",
        "aside",
    )
    largest = max(0, *(rise for _, rise in found["rises"])) or 1
    rows = [
        _cells([name, f"{rise:+.3g}" if abs(rise) < 100 else f"{rise:+,.0f}"])
        + f'<td><div class="bar" style="width:{max(rise, 0) / largest:.1%}"></div></td>'
        for name, rise in found["rises"]
    ]
    headings = ["column", "rise", ""]
    yield _table("importance", headings, rows[:COLUMNS_SHOWN])
    if rest := rows[COLUMNS_SHOWN:]:
        folded = _table("importance", headings, rest)
        yield f"<details><summary>{len(rest):,} more</summary>{folded}</details>"


def _table(style: str, headings: Iterable[Any], rows: Iterable[str]) -> str:
    head = "".join(_tag("th", heading) for heading in headings)
    body = "\n".join(f"<tr>{row}</tr>" for row in rows)
    return f'<div class="scrolls"><table class="{style}"><thead><tr>{head}</tr></thead>\n{body}</table></div>'


def _cells(texts: Iterable[Any]) -> str:
    return "".join(_tag("td", text) for text in texts)


def _tag(name: str, text: Any, style: str = "") -> str:
    opening = f'{name} class="{style}"' if style else name
    return f"<{opening}>{escape(str(text))}</{name}>"
