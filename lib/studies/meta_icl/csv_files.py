"""The cells of a CSV file that a user supplies, as text."""

from pathlib import Path

import pandas as pd


def read_cells(path: Path) -> pd.DataFrame:
    """Every row that is not blank, a header included. No word, such as "None", counts as missing."""
    try:
        cells = pd.read_csv(path, header=None, dtype=str, na_filter=False, encoding="utf-8-sig")
    except (ValueError, OSError, EOFError) as error:
        raise ValueError(
            f"{short_name(path)} cannot be read ({str(error).strip()}). "
            "Save it as UTF-8, separated by commas, with no title above the rows."
        ) from error
    filled = cells.map(str.strip) != ""
    return cells.loc[filled.any(axis=1), filled.any(axis=0)].reset_index(drop=True)


def csv_files(folder: Path) -> dict[str, Path]:
    """A folder's .csv and .csv.gz files by bare name. Hidden files, such as macOS's, are ignored."""
    paths = sorted([*folder.glob("[!.]*.csv"), *folder.glob("[!.]*.csv.gz")])
    return {path.name.removesuffix(".gz").removesuffix(".csv"): path for path in paths}


def short_name(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"
