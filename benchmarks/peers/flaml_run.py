"""FLAML from a file to a fitted model, or from that to predictions. It runs in its own environment."""

import pickle
import sys
from pathlib import Path

import pandas as pd
from flaml import AutoML

METRICS = {"auc": "roc_auc", "nll": "log_loss", "mae": "mae", "rmse": "rmse"}

if sys.argv[1] == "fit":
    file, model, kind, metric, seconds = sys.argv[2:]
    rows, automl = pd.read_csv(file), AutoML()
    task = "regression" if kind == "regression" else "classification"
    automl.fit(
        dataframe=rows, label="y", task=task, metric=METRICS[metric], time_budget=int(seconds), n_jobs=2
    )
    Path(model).write_bytes(pickle.dumps((automl, task)))
else:
    file, model, out = sys.argv[2:]
    (automl, task), rows = pickle.loads(Path(model).read_bytes()), pd.read_csv(file)
    predictions = automl.predict(rows) if task == "regression" else automl.predict_proba(rows)
    pd.DataFrame(predictions, columns=["y"] if task == "regression" else automl.classes_).to_csv(
        out, index=False
    )
