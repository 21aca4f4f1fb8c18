"""The published tables of models' answers serve as their own checkpoints.

outputs/full ships without parts/, which would repeat those tables. Without this, an edit to a cell that only
analyses the answers would ask the models for all of them again, which takes hours.
"""

import pandas as pd

from lib.studies.record import code_hash
from lib.studies.run import Run


def published_answers(run: Run, *names: str) -> dict[str, pd.DataFrame]:
    """The notebook's tables of these names in outputs/full. Empty if anything but its cells has changed."""
    folders = run.folders
    if not folders.published:
        return {}
    cells_changed = folders.record(run.notebook).get("code") not in (None, code_hash(run.notebook))
    if len(list(folders.changes(run.notebook, run.parameters))) > cells_changed:
        return {}
    print(
        f"The models are not asked again: tables/{run.notebook}/{names[0]}.csv holds their answers for these "
        "parameters. Delete it to ask them, which takes hours."
    )
    return {name: run.table(f"{run.notebook}/{name}").drop(columns="profile") for name in names}
