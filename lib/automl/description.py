"""What a model holds, as JSON values: the object that `show --json` and `fit --json` print."""

from typing import Any

from lib.automl.model import Model
from lib.tables.errors import counted, listed
from lib.tables.features import Category, Date, Feature, Number, Pattern


def description(model: Model) -> dict[str, Any]:
    summary, features = model.summary, {feature.name: feature for feature in model.schema.features}
    return {
        "target": model.target,
        "task": model.kind,
        "classes": model.plain_classes,
        "positive": model.positive,
        "threshold": model.threshold,
        "metric": summary.metric,
        "higher_is_better": summary.higher_is_better,
        "score": summary.score,
        "constant_score": summary.constant_score,
        "scores": summary.scores | {summary.metric: summary.score},
        **{name: getattr(summary, name) for name in ("rows", "scored_rows", "folds", "split", "seconds")},
        "columns": [
            {"name": name, "type": type(features[name]).__name__.lower(), "reading": _reading(features[name])}
            if name in features
            else {"name": name, "type": "ignored", "reading": ""}
            for name in model.columns
        ],
        "members": [row for row in summary.leaderboard if row["weight"]],
        "leaderboard": summary.leaderboard,
        "importance": dict(summary.importance["rises"]) if summary.importance else None,
        "notes": summary.notes,
        "warnings": summary.warnings,
        "can_give_intervals": model.spread is not None,
        "can_explain": model.typical is not None,
        "versions": summary.versions
        | ({"format": str(model.format_version)} if model.format_version else {}),
    }


def _reading(feature: Feature) -> str:
    if isinstance(feature, Category):
        return f"{counted(len(feature.levels), 'value')}: {listed(feature.levels, 3)}"
    if isinstance(feature, Pattern):
        return f"in the form {listed(feature.forms, 3)}"
    if isinstance(feature, Number):
        parts = [f"in {feature.unit}"] * bool(feature.unit) + ["decimal comma"] * (feature.decimal == ",")
    elif isinstance(feature, Date):
        parts = [f"{feature.first} first"] * bool(feature.first) + [", ".join(["time", *feature.parts])]
    else:
        return "free text"
    return "; ".join(parts + [f"or {listed(feature.words, 3)}"] * bool(feature.words))
