import csv

import pandas as pd
import pytest

from lib.tables.errors import InputError
from lib.tables.reading import read_table
from lib.tables.writing import write_table

TABLE = pd.DataFrame(
    {"id": ["007", "x\ry", 'a,"b"', "-7", "@ann", "+1 555"], "y": [1.5, -2, 0.1, 1e-9, 3, 4]}
)


@pytest.mark.parametrize(
    "name", ["csv", "TSV", "pq", "parquet", "csv.gz", "tsv.zst", "csv.zip", "csv.xz", "csv.bz2"]
)
def test_batches_come_back_as_one_table(tmp_path, name):
    write_table([TABLE[:2], TABLE[2:]], path := tmp_path / f"out.{name}")
    pd.testing.assert_frame_equal(read_table(path, ["id"]), TABLE)


@pytest.mark.parametrize("name", ["out.xlsm", "out.json", "out.parquet.gz"])
def test_another_format_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="cannot be written"):
        write_table([TABLE], tmp_path / name)


def test_a_formula_stays_text(tmp_path):
    formulas = ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+HYPERLINK(1)", "\t=A1"]
    write_table([pd.DataFrame({"=id": formulas})], path := tmp_path / "out.csv")
    with path.open(newline="") as file:
        assert [cell for [cell] in csv.reader(file)] == [f"'{each}" for each in ["=id", *formulas]]


def test_a_replaced_file_keeps_its_permissions_and_its_link(tmp_path):
    (real := tmp_path / "real.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(real)
    write_table([TABLE], link)
    assert (link.is_symlink(), real.stat().st_mode & 0o777, len(read_table(real))) == (True, 0o600, 6)
