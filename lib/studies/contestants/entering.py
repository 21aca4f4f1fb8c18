"""Run one contestant through the benchmark. It writes only under its own name."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from lib.llm import ask_in_groups
from lib.studies import suites
from lib.studies.benchmark import scoring
from lib.studies.benchmark.protocol import Benchmark
from lib.studies.contestants import kinds, own_benchmark
from lib.studies.contestants.own_benchmark import BASELINES, SEARCH, TASKS, of_profile
from lib.studies.contestants.settings import Contestant, Ridge
from lib.studies.models import open_model
from lib.studies.ridge import asking, learners, regrets
from lib.studies.ridge.trials import Trials, draw_trials
from lib.studies.run import Log, MissingInput, Run

RIDGE = "02_qwen_sweep"


def run_of(contestant: Contestant, base: Run) -> Run:
    """Where the contestant's rows go: beside the profile's, or beside a benchmark of its own."""
    run = (
        own_benchmark.run_of(contestant, base)
        if own_benchmark.differences(contestant, base.profile)
        else base
    )
    return replace(
        run, notebook=f"contestants/{contestant.name}", parameters=contestant.parameters, log=Log()
    )


def tables_of(run: Run) -> Path:
    return run.outputs / "tables" / run.notebook


def tasks_of(contestant: Contestant, base: Run) -> list[suites.Task]:
    """The tasks that it will be scored on. Whatever is wrong with its settings or files shows here."""
    parameters = own_benchmark.parameters_of(contestant, base.profile)[TASKS]
    tasks = {task.name: task for task in own_benchmark.tasks_of(parameters)}
    specs = [of_profile(base.profile, "05_llm_prompting")["llm"], *of_profile(base.profile, RIDGE)["llms"]]
    if contestant.name in (spec["model"].split("/")[-1] for spec in specs):
        raise ValueError(f"The profile's own rows are called {contestant.name}. Choose another `name`.")
    if contestant.configs:
        kinds.read_configs(contestant)
    if contestant.proposer:
        kinds.load_proposer(contestant)
    if contestant.replies:
        named = dict.fromkeys(line.task for line in kinds.read_replies(contestant))
        if unknown := [name for name in named if name not in tasks]:
            raise ValueError(
                f"{contestant.replies} has a reply for {unknown[0]!r}, but the tasks under "
                f"PROFILE={base.profile} are {', '.join(tasks)}. Choose another, or list them under `tasks`."
            )
        return [tasks[name] for name in named]
    return (
        list(tasks.values()) if contestant.tasks or "suite" in contestant.benchmark else profile_tasks(base)
    )


def profile_tasks(base: Run) -> list[suites.Task]:
    """Those that notebook 03 found, or else those that it is to look for."""
    if base.folders.why_stale(TASKS) and not base.folders.published:
        return own_benchmark.tasks_of(of_profile(base.profile, TASKS))
    return list(Benchmark.open(base).tasks.values())


def notebooks_needed(contestant: Contestant, base: Run) -> list[str]:
    """The profile's notebooks that it builds on. The published ones are taken as they are."""
    if base.folders.published or not contestant.modes:
        return []
    return [SEARCH] if own_benchmark.differences(contestant, base.profile) else [BASELINES, "09_portfolio"]


def basis_of(contestant: Contestant, base: Run) -> str:
    whose = "the published" if base.folders.published else f"{base.profile}'s"
    if reasons := own_benchmark.differences(contestant, base.profile):
        return f"It cannot use {whose} baselines, since {'; '.join(reasons)}. It gets its own."
    return f"It reuses {whose} baselines and support examples."


def missing_data(tasks: list[suites.Task], run: Run) -> str | None:
    if absent := [task.name for task in tasks if not suites.is_present(task, run.data)]:
        return (
            f"DATA_DIR has no files for {', '.join(absent)}. Set DATA_DIR, or run `make kaggle-data`, "
            "or list under `tasks` only those that you have."
        )
    return None


def check(contestant: Contestant, base: Run) -> list[suites.Task]:
    tasks = tasks_of(contestant, base)
    if contestant.modes and (fault := missing_data(tasks, base)):
        raise MissingInput(fault)
    return tasks


def enter(contestant: Contestant, base: Run) -> Run:
    """Returns the run that holds its results."""
    tasks, run = check(contestant, base), run_of(contestant, base)
    print(basis_of(contestant, base), flush=True)
    if run.outputs != base.outputs:
        own_benchmark.build(contestant, base)
    if tables_of(run).exists():
        print(f"{contestant.name} has been entered before, and its rows are renewed.")
    # The ridge prompts come first, so that a batch gets them before the long scoring starts.
    steps = [partial(_ridge, contestant, contestant.ridge, run)] if contestant.ridge else []
    steps += [partial(_benchmark, contestant, [task.name for task in tasks], run)] if contestant.modes else []
    ask_in_groups(lambda step: step(), steps)
    written = run.folders.record(run.notebook)["tables"]
    for file in tables_of(run).glob("*.csv"):
        if file.name not in written:  # it is of an earlier entry under this name
            file.unlink()
    return run


def withdraw(run: Run) -> None:
    """Remove a contestant's rows. Its replies stay: they may have been paid for."""
    if not tables_of(run).exists():
        raise ValueError(f"{run.notebook} has not been entered under PROFILE={run.profile}.")
    shutil.rmtree(tables_of(run))


def _benchmark(contestant: Contestant, tasks: list[str], run: Run) -> pd.DataFrame:
    benchmark = Benchmark.open(run)
    if absent := [name for name in tasks if name not in benchmark.tasks]:
        raise MissingInput(
            f"{absent[0]} has no baselines in this folder. Leave it out of `tasks`, or run them anew: "
            f"`make benchmark PROFILE={run.profile} OUTPUT_DIR=outputs/mine`, and enter there."
        )
    return scoring.score_all(benchmark, kinds.entrants_of(contestant, benchmark, tasks))


def ridge_trials(ridge: Ridge, profile: str) -> Trials:
    """The first support sets and targets of the profile's own."""
    given = of_profile(profile, RIDGE)
    sizes = ridge.support_sets, ridge.targets_per_set, ridge.ks
    return draw_trials(*sizes, given["grid"], given["seed"], given["dimension"])


def _ridge(contestant: Contestant, ridge: Ridge, run: Run) -> pd.DataFrame:
    trials, temperatures = ridge_trials(ridge, run.profile), ridge.temperatures or [contestant.temperature]
    decoding = asking.Decoding(temperatures, contestant.max_tokens, contestant.max_draws, ridge.chat)
    with open_model(run, contestant.prompt_settings.llm) as llm:
        answers = asking.ask_model(run, llm, trials, decoding).assign(model=contestant.name)
    return run.save_table("trials", regrets.combine(answers, learners.baselines(trials)))
