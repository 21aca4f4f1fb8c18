"""The published tables of models' answers serve as their own checkpoints.

outputs/full ships without parts/, which would repeat those tables. Without this, an edit to a cell that only
analyses the answers would ask the models for all of them again, which takes hours.
"""

import pandas as pd

from lib.studies.run import Run


def published_answers(run: Run, *names: str) -> dict[str, pd.DataFrame]:
    """The notebook's tables of these names in outputs/full. Empty if anything but its cells has changed."""
    if not run.can_reuse_published(names[0]):
        return {}
    print(
        f"The models are not asked again: tables/{run.notebook}/{names[0]}.csv holds their answers for these "
        "parameters. Delete it to ask them, which takes hours."
    )
    return {name: run.table(f"{run.notebook}/{name}").drop(columns="profile") for name in names}
