"""XGBoost."""

import math

from lib.ensemble.families.base import Parameters, Predictor, Shape, Training, two_columns

DISTRIBUTIONS: tuple[str, ...] = ("xgboost", "xgboost-cpu")
SECONDS_PER_OPERATION: tuple[float, ...] = (5.8e-05, 1.3e-08, 2.4e-10, 1e-10)


def effective(values: Parameters) -> Parameters:
    return values


def operations(parameters: Parameters, shape: Shape) -> list[float]:
    depth = parameters.get("max_depth", 6)
    leaves = min(2**depth, 1 + shape.rows / (5 * parameters.get("min_child_weight", 1)))
    per_tree = [
        1,
        shape.rows,
        shape.rows * shape.columns * math.log2(leaves),
        leaves * shape.bins(256),
    ]
    return [parameters.get("n_estimators", 100) * shape.trees_per_round * count for count in per_tree]


def fit(parameters: Parameters, training: Training) -> Predictor:
    import xgboost

    if training.n_classes > 2:
        objective = {"objective": "multi:softprob", "num_class": training.n_classes}
    elif training.n_classes:
        objective = {"objective": "binary:logistic"}
    else:
        objective = {"objective": "reg:absoluteerror" if training.absolute_error else "reg:squarederror"}
    # Without seed_per_iteration, draws come from a generator that earlier fits have advanced.
    fixed = {"nthread": 1, "verbosity": 0, "seed_per_iteration": True}
    settings = parameters | objective | fixed | {"seed": training.seed}
    rounds = settings.pop("n_estimators", 100)
    data = xgboost.QuantileDMatrix(training.features, training.target, nthread=1)
    booster = xgboost.Booster(settings, [data])
    for iteration in range(rounds):
        booster.update(data, iteration)
        training.deadline.check()
    predict = booster.inplace_predict
    return (lambda features: two_columns(predict(features))) if training.n_classes else predict
