"""What a profile or a contestant would need, said before anything runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from lib.llm import key_problem
from lib.llm.chat import estimate_tokens
from lib.proposers.base import ENSEMBLE_SIZE
from lib.studies import make, suites
from lib.studies import notebook as notebooks
from lib.studies.benchmark.methods import META_INFORMED, SEARCHES, SWAPPED, ZERO_SHOT
from lib.studies.benchmark.protocol import SPACE
from lib.studies.contestants import entering, kinds, own_benchmark
from lib.studies.contestants.own_benchmark import BASELINES, SEARCH, TASKS
from lib.studies.contestants.settings import Contestant
from lib.studies.ridge.asking import example_prompts
from lib.studies.ridge.trials import Trials, draw_trials
from lib.studies.run import Run

Work = Counter[str]  # of "models", "prompts" and "tokens"
ZERO_SHOT_TOKENS, EXAMPLE_TOKENS = 2200, 650  # the published run's means, by SmolLM2's tokenizer
# The suites of the second paper that are read from DATA_DIR, by the notebooks that may want them.
OTHER_DATA = {"12_real_world_regression": "regression42", "13_mmlu": "mmlu"}
REUSE = "Stored fits and replies are reused, and an invalid reply is asked for again."


def blends(count: int) -> Work:
    return Counter(models=count * ENSEMBLE_SIZE)


def prompts(
    tasks: Sequence[suites.Task], among: Sequence[suites.Task], supports: int | None, each: int
) -> Work:
    """`each` prompts for each task, showing `supports` of the other tasks of its type, or all of them."""
    others = (sum(other.regression == task.regression and other != task for other in among) for task in tasks)
    shown = sum(count if supports is None else min(count, supports) for count in others)
    return Counter(
        prompts=each * len(tasks), tokens=each * (len(tasks) * ZERO_SHOT_TOKENS + shown * EXAMPLE_TOKENS)
    )


def ridge_prompts(trials: Trials, each: int) -> Work:
    count = each * sum(len(support.targets) for support in trials.sets)
    return Counter(
        prompts=count * len(trials.ks),
        tokens=count * sum(map(estimate_tokens, example_prompts(trials, True))),
    )


def shared_baselines(tasks: int, seeds: int) -> Work:
    """Context-Random and the searches for each seed, the nearest task, and each family's default."""
    return blends(tasks * (seeds * (1 + len(SEARCHES)) + 1)) + Counter(models=tasks * len(SPACE.grids))


def of_notebooks(run: Run, tasks: Sequence[suites.Task]) -> dict[str, Work]:
    given = {name[:2]: run.folders.parameters(name) for name in notebooks.names()}
    ridge, asked, baselines, shuffled = (given[number] for number in ("02", "05", "07", "08"))

    def named(names: list[str] | None, among: Sequence[suites.Task]) -> list[suites.Task]:
        return [task for task in among if names is None or task.name in names]

    def informed(some: Sequence[suites.Task], each: int) -> Work:
        return prompts(some, tasks, asked["supports"], each)

    advised, seeds, zero_shot = named(asked["tasks"], tasks), asked["seeds"], ZERO_SHOT in asked["modes"]
    misled, shuffles = min(baselines["wrong_metadata_seeds"], seeds), 2 * min(shuffled["seeds"], seeds)
    further = 2 * seeds * (max([ENSEMBLE_SIZE, *baselines["rounds"]]) - ENSEMBLE_SIZE)
    pools = sum(count**2 for count in Counter(task.regression for task in tasks).values())
    sizes = (ridge[name] for name in ("support_sets", "targets_per_set", "ks", "grid", "seed", "dimension"))
    return {
        "02": ridge_prompts(draw_trials(*sizes), len(ridge["llms"]) * len(ridge["temperatures"])),
        "04": Counter(models=len(tasks) * given["04"]["trials"]),
        "05": prompts(advised, tasks, 0, seeds * zero_shot)
        + informed(advised, seeds * (len(asked["modes"]) - zero_shot)),
        "06": blends(len(advised) * seeds * len(asked["modes"])),
        "07": shared_baselines(len(advised), seeds)
        + informed(advised, misled)
        + blends(len(advised) * misled)
        + Counter(models=further * len(named(baselines["efficiency_tasks"], advised))),
        "08": informed(some := named(shuffled["tasks"], advised), shuffles) + blends(len(some) * shuffles),
        "09": blends(len(tasks)) + Counter(models=pools * given["09"]["members"]),
    }


def of_contestant(contestant: Contestant, base: Run, tasks: Sequence[suites.Task]) -> Work:
    count, seeds, modes = len(tasks), contestant.seeds, set(contestant.modes)
    if contestant.configs:
        return Counter(models=count * len(contestant.configs))
    if contestant.proposer:
        return Counter(models=count * seeds * max([ENSEMBLE_SIZE, *contestant.rounds]))
    if contestant.replies:
        cells = {(line.task, line.method, line.seed) for line in kinds.read_replies(contestant)}
        return blends(len(cells) + contestant.controls * sum(method in SWAPPED for _, method, _ in cells))
    among = [*tasks, *(task for task in entering.profile_tasks(base) if task not in tasks)]
    informed = seeds * len(modes - {ZERO_SHOT}) + 2 * min(contestant.shuffle_seeds, seeds)
    work = prompts(tasks, among, 0, seeds * (ZERO_SHOT in modes)) + prompts(
        tasks, among, contestant.supports, informed
    )
    controls = contestant.controls * (len(modes & set(SWAPPED)) + (META_INFORMED in modes))
    work += blends(work["prompts"] + count * seeds * controls)
    if ridge := contestant.ridge:
        work += ridge_prompts(entering.ridge_trials(ridge, base.profile), len(ridge.temperatures or [0]))
    return work


def in_words(work: Work, protocol: dict[str, Any]) -> str:
    fits = work["models"] * protocol["folds"] * protocol["repeats"]
    asked = (
        f"{work['prompts']:,} prompts of about {work['tokens']:,} tokens in all"
        if work["prompts"]
        else "no prompt"
    )
    return f"{f'up to {fits:,} fits' if fits else 'no fit'}, and {asked}"


def for_profile(run: Run, targets: Sequence[str]) -> Iterator[str]:
    if not (stale := make.plan(run.folders, targets)):
        yield f"The notebooks of {run.profile} are up to date."
        return
    protocol = run.folders.parameters(TASKS)
    tasks = own_benchmark.tasks_of(protocol)
    present = [task for task in tasks if suites.is_present(task, run.data)]
    work = of_notebooks(run, present or tasks)
    for name, reasons in stale.items():
        yield f"{name} is stale: {reasons[0]}."
        if name[:2] in work:
            yield f"  It needs {in_words(work[name[:2]], protocol)}."
        elif name[:2] in ("10", "11", "12", "13"):
            yield "  Its prompts grow with the model's replies, so its tokens are not counted."
    total = sum((work.get(name[:2], Counter()) for name in stale), Work())
    yield f"In all: {in_words(total, protocol)}. {REUSE}"
    yield from (f"Missing for {name}: {problem}" for name, problem in make.missing_keys(run.folders, stale))
    if any("03" <= name[:2] <= "09" for name in stale) and (fault := entering.missing_data(tasks, run)):
        yield f"Missing: {fault}"
    for name, data in OTHER_DATA.items():
        if (
            name in stale
            and run.folders.parameters(name).get("suite", data) == data
            and not (run.data / data).exists()
        ):
            yield f"Missing for {name}: DATA_DIR/{data}. See docs/meta-in-context.md."


def for_contestant(contestant: Contestant, base: Run) -> Iterator[str]:
    tasks, run = entering.tasks_of(contestant, base), entering.run_of(contestant, base)
    parameters = own_benchmark.parameters_of(contestant, base.profile)
    if needed := entering.notebooks_needed(contestant, base):
        yield from for_profile(base, needed)
    yield entering.basis_of(contestant, base)
    if run.outputs != base.outputs and not run.has_table(f"{BASELINES}/scores"):
        work = shared_baselines(len(tasks), base.folders.parameters("05_llm_prompting")["seeds"])
        work += blends(len(tasks)) + Counter(models=len(tasks) * parameters[SEARCH]["trials"])
        yield f"  They need {in_words(work, parameters[TASKS])}."
    if reason := next(run.folders.changes(run.notebook, run.parameters), None):
        yield f"{contestant.name} is to be run: {reason}."
        yield f"  It needs {in_words(of_contestant(contestant, base, tasks), parameters[TASKS])}. {REUSE}"
    else:
        yield f"{contestant.name} is up to date."
    faults = [
        contestant.llm and key_problem(contestant.llm),
        contestant.modes and entering.missing_data(tasks, run),
    ]
    yield from [f"Missing: {fault}" for fault in faults if fault] or ["No key or data is missing."]
