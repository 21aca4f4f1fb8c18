"""CatBoost."""

from functools import partial
from types import SimpleNamespace

from lib.ensemble.families.base import Parameters, Predictor, Training

DISTRIBUTIONS: tuple[str, ...] = ("catboost",)


def effective(values: Parameters) -> Parameters:
    if values.get("bootstrap_type", "").startswith("Bayesian_"):
        temperature = int(values["bootstrap_type"].removeprefix("Bayesian_"))
        values |= {"bootstrap_type": "Bayesian", "bagging_temperature": temperature}
    if values.get("grow_policy") == "SymmetricTree":
        values.pop("min_data_in_leaf", None)
    return values


def fit(parameters: Parameters, training: Training) -> Predictor:
    from catboost import CatBoost

    # The authors use MultiClass for two classes too.
    loss = "MultiClass" if training.n_classes else "MAE" if training.absolute_error else "RMSE"
    fixed = {"thread_count": 1, "allow_writing_files": False, "logging_level": "Silent"}
    model = CatBoost(parameters | fixed | {"loss_function": loss, "random_seed": training.seed})
    # CatBoost wraps a callback's exception in its own, so this one only asks it to stop.
    watch = SimpleNamespace(after_iteration=lambda _: not training.deadline.passed)
    model.fit(training.features, training.target, callbacks=[watch])
    training.deadline.check()
    output = "Probability" if training.n_classes else "RawFormulaVal"
    return partial(model.predict, prediction_type=output, thread_count=1)
