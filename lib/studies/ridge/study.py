"""The steps of 02_qwen_sweep: one trial with its values in sight, and then all trials."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lib.llm import PromptTooLong, RepliesAwaited, Reply, Request
from lib.studies.models import open_model
from lib.studies.published_answers import published_answers
from lib.studies.ridge import asking, learners, regrets
from lib.studies.ridge.tasks import Tasks, oracle_errors, regrets_of
from lib.studies.ridge.trials import Trials
from lib.studies.run import Run


def penalty_table(target: Tasks, grid: np.ndarray) -> pd.DataFrame:
    """The test error and the regret of each penalty on the first task of `target`."""
    errors = oracle_errors(target, grid)[0]
    return pd.DataFrame({"penalty": grid, "test_error": errors, "regret": regrets_of(errors)})


def ask_first(run: Run, specs: Sequence[Mapping[str, Any]], request: Request) -> Reply | None:
    """None if there is no model, or it cannot answer now. That must not stop the full run."""
    if not specs:
        print("The example has no reply, since `llms` names no model.")
        return None
    with open_model(run, specs[0]) as llm:
        try:
            return llm.ask([request])[0]
        except (PromptTooLong, RepliesAwaited) as error:
            print(f"The example has no reply. {error}")
            return None


def run_trials(
    run: Run, specs: Sequence[Mapping[str, Any]], trials: Trials, decoding: asking.Decoding
) -> pd.DataFrame:
    """Save and return the scored trials of every model and baseline."""
    if published := published_answers(run, "trials"):
        return run.save_table("trials", published["trials"])
    answers = asking.ask_models(run, specs, trials, decoding)
    return run.save_table("trials", regrets.combine(*answers, learners.baselines(trials)))
