"""A proposer: Optuna's TPE sampler chooses a family and its hyperparameters, one model at a time."""

from collections.abc import Sequence

import optuna

from lib.ensemble.space import Config, Space
from lib.ensemble.trial import Trial
from lib.proposers.base import Proposer
from lib.tables.metadata import Metadata

optuna.logging.set_verbosity(optuna.logging.WARNING)


def tpe(space: Space, metadata: Metadata, seed: int) -> Proposer:
    """Called once for each task and seed."""
    # By default the first ten trials are random, which would be the whole budget.
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(n_startup_trials=4, seed=seed))

    def propose(trials: Sequence[Trial]) -> list[Config]:
        if trials and trials[-1].trained:
            study.tell(len(trials) - 1, trials[-1].loss)
        elif trials:  # refused as too costly, or failed
            study.tell(len(trials) - 1, state=optuna.trial.TrialState.FAIL)
        point = study.ask()
        family = point.suggest_categorical("family", list(space.grids))
        indices = {
            name: point.suggest_int(f"{family}.{name}", 0, len(values) - 1)
            for name, values in space.grid(family).items()
        }
        return [space.at(family, indices)]

    return propose
