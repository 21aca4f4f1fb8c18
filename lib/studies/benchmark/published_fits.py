"""The published scores stand in for their fits, which outputs/full does not ship and which take hours."""

import pandas as pd

from lib.studies.run import Run


def keep(run: Run, *json_names: str) -> pd.DataFrame:
    """Record the published tables as this run's, unchanged, and return the scores."""
    print(
        f"The models are not trained again: tables/{run.notebook}/scores.csv holds their scores for these "
        "parameters. Delete it to train them, which may take hours."
    )
    for name in json_names:
        run.save_json(name, run.json(f"{run.notebook}/{name}"))
    for name in ("members", "scores"):
        file = run.folders.table_file(f"{run.notebook}/{name}.csv")
        run.save_table(
            name, pd.read_csv(file, dtype=str, keep_default_na=False)
        )  # as text, so no digit moves
    return run.table(f"{run.notebook}/scores").drop(columns="profile")
