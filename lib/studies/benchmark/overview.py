"""Notebook 03: which tasks are here, what their files hold, and what describing them costs."""

import pandas as pd

from lib.llm import open_llm
from lib.studies import suites
from lib.studies.benchmark.protocol import Benchmark, Protocol
from lib.studies.progress import progress
from lib.studies.run import MissingInput, Run
from lib.studies.suites import Task
from lib.tables.metadata import FORMATS, Metadata, describe, render


def define(run: Run) -> Benchmark:
    """Fix the tasks and their splits by the run's parameters, and list the tasks that are absent."""
    protocol = Protocol(**run.parameters)
    wanted = suites.select(protocol.suite, run.parameters["tasks"])
    present = [task for task in wanted if suites.is_present(task, run.data)]
    for place in dict.fromkeys(filter(None, (suites.place_of(task, run.data) for task in wanted))):
        run.watch(place)
    remedy = f"Put the files in DATA_DIR/{protocol.suite}/<task>/, or run `make kaggle-data`."
    if not present:
        raise MissingInput(f"None of the chosen tasks is here. {remedy}")
    if absent := [task.name for task in wanted if task not in present]:
        print(f"Absent, and left out: {', '.join(absent)}. {remedy}")
    run.covers([task.name for task in present])
    benchmark = Benchmark(run, protocol, present)
    benchmark.save()
    return benchmark


def column_table(rows: pd.DataFrame) -> pd.DataFrame:
    """It shows no cell, since a published notebook may not pass on a table's rows."""
    return pd.DataFrame(
        {"type": rows.dtypes, "distinct values": rows.nunique(), "missing": rows.isna().sum()}
    )


def whole_file_metadata(task: Task, training: pd.DataFrame, test: pd.DataFrame | None) -> Metadata:
    """As the authors describe a challenge: every row, with the id counted as a numeric feature."""
    features = training.drop(columns=task.target)
    if task.submission and task.id_column is None:  # they number the rows of files that have no id
        features = features.assign(id=range(len(features)))
        test = None if test is None else test.assign(id=range(len(test)))
    return describe(features, training[task.target], task.kind, task.metric, test)


def task_table(benchmark: Benchmark) -> pd.DataFrame:
    """The paper's Table 2 from the whole files, and the sizes of our splits. Absent tasks have no sizes."""
    run = benchmark.run
    tasks = suites.select(benchmark.protocol.suite, run.parameters["tasks"])
    rows = [
        {"suite": task.suite, "task": task.name, "kind": task.kind, "metric": task.metric}
        | {"teams": task.teams, "present": task.name in benchmark.tasks}
        | (_sizes(benchmark, task) if task.name in benchmark.tasks else {})
        for task in progress(tasks, "files", len(tasks))
    ]
    return run.save_table("tasks", pd.DataFrame(rows).convert_dtypes())


def _sizes(benchmark: Benchmark, task: Task) -> dict[str, int | None]:
    data, problem = benchmark.run.data, benchmark.split(task.name).problem
    whole = whole_file_metadata(
        task, suites.read_training_file(task, data), suites.read_test_file(task, data)
    )
    columns, categorical = len(problem.table.categorical), whole["features"]["categorical_features"]
    return {
        "train_rows": whole["n_train"],
        "test_rows": whole.get("n_test"),
        "features": columns,
        "categorical": categorical,
        "numeric": columns - categorical,
        "classes": whole["target_values"].get("unique_target_classes_count"),
        "missing": whole["missing_data"]["total_missing_values"],
        "rows_trained_on": len(problem.target),
        "rows_held_out": len(problem.queries or ()),
    }


def token_table(benchmark: Benchmark, tokenizer: str) -> pd.DataFrame:
    """The tokens of each task's metadata in each format, and the share that Markdown saves."""
    with open_llm({"model": tokenizer}) as llm:
        counts = [
            {"task": name, "model": llm.name}
            | {form: llm.count_tokens(render(benchmark.split(name).metadata, form)) for form in FORMATS}
            for name in benchmark.tasks
        ]
    table = pd.DataFrame(counts)
    savings = {f"saved_on_{form}": 1 - table["markdown"] / table[form] for form in ("json", "compact_json")}
    return benchmark.run.save_table("tokens", table.assign(**savings))
