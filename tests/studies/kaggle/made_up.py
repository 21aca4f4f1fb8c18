"""Competitions in Kaggle's form, in which the column `signal` gives the answer away."""

import numpy as np
import pandas as pd

LABELS = {
    "cirrhosis": ["D", "C", "CL"],
    "horses": ["lived", "died", "euthanized"],
    "covertype": [7, 1, 2],
}


def answers(task, signal):
    labels = LABELS.get(task.name, [1, 0, 0] if task.kind == "binary" else [30.0, 10.0, 20.0])
    return np.array(labels)[signal]


def competition(task, training=150, test=12, columns=None):
    """Its files by name, and the test rows' ids and right answers."""
    rng, count = np.random.default_rng(0), training + test
    frame = {task.id_column: None} if task.id_column else {}  # the id comes first
    frame |= {"signal": rng.integers(3, size=count), "noise": rng.normal(size=count)}
    for name, kind in (columns or {}).items():
        frame[name] = rng.choice(["a", "b"] if kind == "str" else [0, 1], count)
    frame[task.target] = truth = answers(task, frame["signal"])
    if task.kind == "regression":
        frame[task.target] = truth + rng.normal(0, 0.1, count)
    ids = np.arange(1, test + 1)
    if task.id_column:
        frame[task.id_column] = rng.permutation(count) + 1000
        ids = frame[task.id_column][training:]
    frame = pd.DataFrame(frame).rename(columns={"Unnamed: 0": ""})
    blanked = frame.assign(**{task.target: frame[task.target].where(frame.index < training)})
    if task.name == "heat_flux_fi":
        tables = {"data.csv": blanked}
    else:
        unlabelled = blanked if task.name == "credit_fusion" else frame.drop(columns=task.target)
        tables = dict(zip(task.files, (frame[:training], unlabelled[training:]), strict=True))
    return {name: table.to_csv(index=False) for name, table in tables.items()}, ids, truth[training:]


def write(task, data, **sizes):
    files, ids, truth = competition(task, **sizes)
    (folder := data / "kaggle" / task.name).mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return ids, truth
