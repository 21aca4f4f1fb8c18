"""AutoGluon from a file to a fitted model, or from that to predictions. It runs in its own environment."""

import sys

import pandas as pd
from autogluon.tabular import TabularPredictor

METRICS = {
    "auc": "roc_auc",
    "nll": "log_loss",
    "mae": "mean_absolute_error",
    "rmse": "root_mean_squared_error",
}

if sys.argv[1] == "fit":
    file, model, kind, metric, preset, seconds = sys.argv[2:]
    # Folds in turn, each on both cores: Ray is not installed.
    bagged = {"time_limit": int(seconds), "ag_args_ensemble": {"fold_fitting_strategy": "sequential_local"}}
    options = {} if preset == "default" else {"presets": preset, **bagged}
    predictor = TabularPredictor("y", kind, METRICS[metric], path=model, verbosity=2)
    predictor.fit(pd.read_csv(file), num_cpus=2, **options)
else:
    file, model, out = sys.argv[2:]
    predictor, rows = TabularPredictor.load(model), pd.read_csv(file)
    predictions = predictor.predict_proba(rows) if predictor.can_predict_proba else predictor.predict(rows)
    predictions.to_csv(out, index=False)
