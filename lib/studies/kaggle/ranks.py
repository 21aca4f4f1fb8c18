"""The table of private scores and p_ranks, and which of its rows still hold."""

from collections.abc import Iterable, Sequence

import pandas as pd

from lib.studies.benchmark.protocol import Benchmark
from lib.studies.kaggle import leaderboard
from lib.studies.kaggle.entries import entries_of
from lib.studies.kaggle.files import File
from lib.studies.kaggle.ledger import Ledger
from lib.studies.kaggle.submission import Competition
from lib.studies.run import Run

TABLE = "kaggle/p_ranks"
COLUMNS = {
    "task": "str",
    "blend": "str",
    "private_score": "float",
    "public_score": "float",
    "p_rank": "float",
    "teams": "Int64",
    "models": "Int64",
    "failed": "Int64",
    "sha256": "str",
    "recipe": "str",
    "rows": "str",
}


def current(run: Run, notebooks: Iterable[str]) -> pd.DataFrame:
    """The saved rows of those blends of `notebooks` whose file would come out the same today.

    Where a competition's files are absent, as in a fresh clone, all but its rows is checked.
    """
    if not run.has_table(TABLE) or (saved := run.table(TABLE)).empty:
        return _table([])
    benchmark = Benchmark.open(run)
    blends = _table(
        [{"recipe": entry.recipe, "blend": entry.blend} for entry in entries_of(benchmark, notebooks)]
    )
    table = saved.drop(columns="blend").merge(blends[["recipe", "blend"]])[list(COLUMNS)].astype(COLUMNS)
    for name in table["task"].unique():
        if competition := Competition.read(benchmark.tasks[name], run.data, benchmark.protocol):
            table = table[table["task"].ne(name) | table["rows"].eq(competition.fingerprint)]
    if stale := len(set(saved["recipe"]) - set(table["recipe"])):
        print(f"Left out: {stale} p_ranks, whose blend is gone or would now give another file.")
    return table.drop_duplicates(["task", "blend"], keep="last")


def update(run: Run, notebooks: Iterable[str], ledger: Ledger, files: Sequence[File]) -> None:
    """Rank the files that the ledger has scores for, beside all earlier rows: one may come to hold again."""
    scored = [
        (file, verdict.private_score, verdict.public_score)
        for file in files
        if (verdict := ledger.get(file)) and verdict.private_score is not None
    ]
    if not scored and not run.has_table(TABLE):
        return
    fields = {}
    for task in dict.fromkeys(file.task for file, *_ in scored):
        if leaderboard.path_of(task, run.data).exists():
            fields[task] = leaderboard.read(task, run.data)
        else:
            print(f"{task.name} has no leaderboard, so no p_rank. Run `make kaggle-data TASKS={task.name}`.")
    rows = []
    for file, private, public in scored:
        entry = file.entry
        row = {"task": entry.task, "blend": entry.blend, "recipe": entry.recipe, "rows": file.rows}
        about = {"sha256": file.sha256, "models": len(entry.configs), "failed": len(file.failures)}
        result = {"private_score": private, "public_score": public}
        if (field := fields.get(file.task)) is not None:
            result |= {"p_rank": leaderboard.p_rank(file.task, private, field), "teams": len(field)}
        rows.append(row | about | result)
    earlier = run.table(TABLE).to_dict("records") if run.has_table(TABLE) else []
    # The newest row of a file stays, unless a missing leaderboard has left only an earlier one with a p_rank.
    table = _table([*earlier, *rows]).sort_values("p_rank", key=pd.notna, kind="stable")
    table = table.drop_duplicates(["task", "blend", "recipe", "rows"], keep="last").sort_index()
    run.save_table("p_ranks", table.sort_values(["task", "blend"], kind="stable"))
    print(f"tables/{TABLE}.csv has a p_rank for {current(run, notebooks)['p_rank'].count()} blends.")


def _table(rows: Sequence[dict]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
