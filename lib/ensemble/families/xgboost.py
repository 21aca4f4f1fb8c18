"""XGBoost."""

from lib.ensemble.families.base import Parameters, Predictor, Training, two_columns

DISTRIBUTIONS: tuple[str, ...] = ("xgboost", "xgboost-cpu")


def effective(values: Parameters) -> Parameters:
    return values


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
