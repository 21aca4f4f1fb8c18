"""A contestant with its own tasks or settings cannot use the profile's baselines, so it gets new ones."""

from dataclasses import replace
from typing import Any

from lib.store import digest
from lib.studies import suites
from lib.studies.benchmark import baselines, context, overview, prompting, scoring
from lib.studies.benchmark.methods import META_INFORMED
from lib.studies.benchmark.protocol import Benchmark
from lib.studies.contestants.settings import Contestant
from lib.studies.notebook import Notebook
from lib.studies.parameters import check, declared_types, read_parameters
from lib.studies.portfolio import entrants
from lib.studies.run import ROOT, Log, Run

TASKS, SEARCH, BASELINES = "03_kaggle_metadata", "04_context_blends", "07_baselines"
Parameters = dict[str, dict[str, Any]]  # by notebook


def of_profile(profile: str, notebook: str) -> dict[str, Any]:
    return Notebook.read(notebook).defaults | read_parameters(ROOT / "params" / profile / f"{notebook}.yaml")


def parameters_of(contestant: Contestant, profile: str) -> Parameters:
    """The profile's parameters of notebooks 03, 04 and 07, with the contestant's changes."""
    given = {notebook: of_profile(profile, notebook) for notebook in (TASKS, SEARCH, BASELINES)}
    types = declared_types(TASKS) | declared_types(SEARCH)
    check(
        contestant.benchmark, {name: kind for name, kind in types.items() if name not in ("profile", "tasks")}
    )
    for values in given.values():
        values |= {name: value for name, value in contestant.benchmark.items() if name in values}
    if contestant.tasks or given[TASKS]["suite"] != of_profile(profile, TASKS)["suite"]:
        given[TASKS]["tasks"] = contestant.task_choices
    return given


def tasks_of(parameters: dict[str, Any]) -> list[suites.Task]:
    return suites.select(parameters["suite"], parameters["tasks"])


def differences(contestant: Contestant, profile: str) -> list[str]:
    """Why the profile's baselines cannot serve. Empty if they can."""
    theirs, mine = (
        of_profile(profile, TASKS) | of_profile(profile, SEARCH),
        parameters_of(contestant, profile),
    )
    changed = [
        f"{name} is {value}, not {theirs[name]}"
        for name, value in contestant.benchmark.items()
        if value != theirs[name]
    ]
    known = tasks_of(theirs)
    return changed + [f"{task.name} is a new task" for task in tasks_of(mine[TASKS]) if task not in known]


def run_of(contestant: Contestant, base: Run) -> Run:
    """Contestants with equal tasks and settings share a folder, and so meet in its figures."""
    parameters = parameters_of(contestant, base.profile)
    tasks = [task.model_dump() for task in tasks_of(parameters[TASKS])]
    key = digest(parameters[TASKS] | {"tasks": tasks}, parameters[SEARCH])[:8]
    folder = base.outputs.with_name(f"{base.outputs.name}-{key}")
    # As its own base, the folder is judged by its own records and not by the profile's parameter files.
    return Run(base.notebook, base.profile, folder, base.data, base.store, base=folder)


def build(contestant: Contestant, base: Run) -> None:
    """What notebooks 03, 04 and 07 do without a model. The profile's support examples join the new ones."""
    parameters, run = parameters_of(contestant, base.profile), run_of(contestant, base)
    runs = {
        name: replace(run, notebook=name, parameters=values, log=Log()) for name, values in parameters.items()
    }
    overview.task_table(overview.define(runs[TASKS]))
    search = {name: value for name, value in parameters[SEARCH].items() if name != "profile"}
    context.search_all(Benchmark.open(runs[SEARCH]), **search, earlier=context.supports(base))
    benchmark, asked = Benchmark.open(runs[BASELINES]), of_profile(base.profile, prompting.NOTEBOOK)
    cells = prompting.cells_of(benchmark, None, [META_INFORMED], asked["seeds"], asked["supports"])
    others = baselines.context_draws(cells) + baselines.searches(
        cells, parameters[BASELINES]["alpha"], [], []
    )
    scoring.score_all(
        benchmark, others + baselines.unseeded_controls(benchmark, cells) + entrants.tuned(benchmark)
    )
