import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from lib.tables.errors import InputError
from lib.tables.reading import read_table
from lib.tables.schema import Schema
from lib.tables.target import Target


def save_workbook(path, sheets, merge=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(path)
    return path


def generated_frame(seed, rows=40):
    rng = np.random.default_rng(seed)
    start = pd.Timestamp("2020-01-01")
    columns = {
        "real": (rng.normal(size=rows) * 10.0 ** rng.integers(-3, 9)).round(6),
        "whole, [n]": pd.array(rng.integers(-5, 5000, rows), "Int64"),
        "word": rng.choice(["NA", "a;b", 'say "hi"', "x,y", "Genève", "01", "1", "two\nlines"], rows),
        "code": pd.Categorical(rng.integers(1, 5, rows)),
        "flag": pd.array(rng.random(rows) < 0.5, "boolean"),
        "day": start + pd.to_timedelta(rng.integers(0, 2000, rows), "D"),
        "moment": start + pd.to_timedelta(rng.integers(0, 10**8, rows), "s"),
    }
    frame = pd.DataFrame(columns).iloc[:, rng.permutation(len(columns))]
    return frame.mask(rng.random(frame.shape) < 0.1)


SAVERS = {
    "plain.csv": lambda frame, path: frame.to_csv(path, index=False),
    "indexed.tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t"),
    "european.csv": lambda frame, path: frame.to_csv(
        path, index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S", encoding="utf-8-sig"
    ),
    "american.csv": lambda frame, path: frame.to_csv(path, index=False, date_format="%m/%d/%y %I:%M:%S %p"),
    "table.parquet": lambda frame, path: frame.to_parquet(path),
    "table.xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize("seed", range(4))
def test_a_frame_and_its_file_give_the_same_numbers_whichever_was_fitted(tmp_path, seed, name):
    frame = generated_frame(seed)
    SAVERS[name](frame, path := tmp_path / name)
    for schema in (Schema.of(frame), Schema.of(read_table(path))):
        matrix = schema.encode(read_table(path, schema=schema))
        np.testing.assert_array_equal(matrix, schema.encode(frame))
        assert np.isnan(matrix[:, schema.sources.index("moment")]).tolist() == frame["moment"].isna().tolist()


def test_parquet_keeps_a_named_index_and_whole_labels(tmp_path):
    ids = pd.Index([2**60 + 1, 2**60 + 2], name="id")
    pd.DataFrame({"y": [3, 4], "x": [0.5, 1]}, ids).to_parquet(path := tmp_path / "table.parquet")
    frame = read_table(path, ["id", "y"])
    assert frame.to_dict("list") == {"id": ids.tolist(), "y": [3, 4], "x": [0.5, 1]}
    assert [str(label) for label in Target.of(frame["y"]).classes] == ["3", "4"]


def test_a_folder_of_parquet_files_is_one_table(tmp_path):
    frame = pd.DataFrame({"x": [1.0, 2.0], "part": ["a", "b"]})
    frame.to_parquet(path := tmp_path / "table.parquet", partition_cols=["part"])
    assert read_table(path).to_dict("list") == frame.to_dict("list")


def test_the_sheet_with_the_table_is_chosen_and_named(tmp_path):
    notes = [["About this file", "Page", "Line"]] * 9
    table = [[], [None, "Homes"], [None, "id", "y", "day"], [None, 7, True, datetime.date(2024, 2, 1)]]
    path = save_workbook(tmp_path / "book.xlsx", {"Notes": notes, "Empty": [], "Data": table})
    with pytest.warns(UserWarning, match="Read the sheet 'Data'"), pytest.warns(UserWarning, match="Skipped"):
        frame = read_table(path, ["id", "y"])
    assert frame.to_dict("list") == {"id": ["7"], "y": ["TRUE"], "day": ["2024-02-01"]}
    assert frame.attrs == {}
    for sheet, message in [("Notes", "no column 'y'"), ("Empty", "is empty"), ("Nope", "no sheet 'Nope'")]:
        with pytest.raises(InputError, match=message):
            read_table(path, ["y"], sheet=sheet)


def test_a_sheets_true_numbers_keep_their_value_beside_decimal_commas(tmp_path):
    rows = [["a", "b"], [1.234, "1,5"], [2.345, 2.125], ["#DIV/0!", "1.200"]]
    frame = read_table(save_workbook(tmp_path / "book.xlsx", {"Data": rows}))
    np.testing.assert_allclose(Schema.of(frame).encode(frame), [[1.234, 1.5], [2.345, 2.125], [np.nan, 1200]])


def test_a_cell_merged_down_is_in_each_of_its_rows(tmp_path):
    rows = [[], [None, "region", "n"], [None, "north", 1], [None, None, 2], [None, "south", 3]]
    path = save_workbook(tmp_path / "book.xlsx", {"Data": rows}, merge="B3:B4")
    assert read_table(path)["region"].tolist() == ["north", "north", "south"]


def test_a_sheets_true_numbers_are_never_in_doubt(tmp_path):
    path = save_workbook(tmp_path / "book.xlsx", {"Data": [["x", "tags"], [1.125, "1,2"]]})
    schema = Schema.of(pd.DataFrame({"x": [1, 2]}))
    assert schema.encode(read_table(path, schema=schema)).tolist() == [[1.125]]


def test_a_formula_with_no_saved_value_is_named(tmp_path):
    path = save_workbook(tmp_path / "book.xlsx", {"Data": [["x", "y"], [1, "=A2*2"], [2, "=A3*2"]]})
    with pytest.raises(InputError, match="formulas with no saved value, and no value in 'y'"):
        read_table(path, ["y"])


def test_notes_below_a_sheets_table_are_skipped(tmp_path):
    rows = [["x", "y"], [1, 2], [3, 4], [], ["Source: a survey"], ["Figures are provisional."]]
    with pytest.warns(UserWarning, match="Skipped 2 lines of notes"):
        assert read_table(save_workbook(tmp_path / "book.xlsx", {"Data": rows}))["x"].tolist() == [1, 3]


def test_a_parquet_file_is_itself_in_any_folder_and_later_files_lose_no_column(tmp_path):
    (folder := tmp_path / "sales" / "year=2024").mkdir(parents=True)
    pd.DataFrame({"year": [2024], "a": [1]}).to_parquet(folder / "0.parquet")
    assert read_table(folder / "0.parquet").to_dict("list") == {"year": [2024], "a": [1]}
    pd.DataFrame({"year": [2024], "a": [2.5], "b": ["x"]}).to_parquet(folder / "1.parquet")
    (folder.parent / "_SUCCESS").touch()
    for path in (folder, folder.parent):
        assert read_table(path).fillna("").to_dict("list") == {
            "year": [2024] * 2,
            "a": [1, 2.5],
            "b": ["", "x"],
        }


def test_the_parts_that_spark_writes_are_one_table(tmp_path):
    for name, text in {
        "part-0.csv": "a,b\n1,2\n",
        "part-1.csv": "a,b\n3,4",
        "_SUCCESS": "",
        ".part-0.crc": "?",
    }.items():
        (tmp_path / name).write_text(text)
    assert read_table(tmp_path).to_dict("list") == {"a": [1, 3], "b": [2, 4]}
    (tmp_path / "part-2.csv").write_text("5,6\n")
    with pytest.raises(InputError, match="start with different lines"):
        read_table(tmp_path)
