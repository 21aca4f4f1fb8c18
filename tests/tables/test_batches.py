"""A file that is read in batches gives what it gives when it is read whole."""

import gzip
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lib.tables import batches, parquet, text_file
from lib.tables.batches import typed_batches
from lib.tables.errors import InputError
from lib.tables.reading import open_file, read_file
from lib.tables.schema import Schema
from lib.tables.writing import write_table
from tests.tables.test_reading import BODY, HEADER, SAVED

# For each column, its cells in training, and then other ways in which a file may fill it.
CELLS = {
    "plain": [
        ["1.5", "2.25", "30", ""],
        ["1,5", "2,25"],
        ["1.200", "7"],
        ["inf", "1e300", "NA"],
        ["7 kg", "ask", "x"],
    ],
    "grouped": [["1,200", "45,000", "7"], ["1.200", "45.000"], ["1,5", "2,75"], ["1.5"], [""]],
    "money": [["$1,200.50", "$3.25"], ["1.200,50", "3,25"], ["1,200"], ["unknown", "tbd"]],
    "share": [["12%", "5.5%"], ["0.12", "0.3"], ["12"]],
    "day": [
        ["31/01/24", "02/03/24"],
        ["01/31/24"],
        ["02/03/24"],
        ["45322", "45001"],
        ["1901-01-05"],
        ["2024-01-05 10:00+02"],
    ],
    "pressure": [[f"{n}/80" for n in range(100, 140)], ["high", "low"], [""]],
    "level": [["a", "b", "NA"], ["c", "d", "e", "f"], [""], ['two\nlines, "quoted"', "5'11\""]],
    "code": [["01", "02", "10"], ["1", "2"], ["1.2E+15"]],
}


def whole(path, schema):
    file = read_file(path, ["id"], schema=schema)
    return file.frame["id"], schema.encode(file.frame, file.notes, file.dialect), file.notes


def in_batches(path, schema, size, rows):
    with (
        patch.object(text_file, "BLOCK", size),
        patch.object(parquet, "BATCH_ROWS", rows + 3),
        patch.object(batches, "MOST_ROWS", rows),
    ):
        file = open_file(path, ["id"], schema)
        frames, tables = zip(*typed_batches(file, schema, file.notes), strict=True)
    return pd.concat(frames)["id"], np.vstack([table.values for table in tables]), file.notes


def outcome(read, *arguments):
    try:
        ids, values, notes = read(*arguments)
    except InputError as error:
        return str(error)
    return ids.astype("str").fillna("").tolist(), values, notes


@pytest.fixture(scope="module")
def schemas():
    rng = np.random.default_rng(0)
    return {
        name: Schema.of(pd.DataFrame({name: rng.choice(ways[0], 200)})).features[0]
        for name, ways in CELLS.items()
    }


def messy_file(rng, schemas, folder):
    count, names = (
        rng.choice([8, 60, 450]),
        rng.choice(list(CELLS), rng.integers(1, 4), replace=False).tolist(),
    )
    frame = pd.DataFrame({"id": [f"{n:04}" for n in range(count)]})
    for name in names:
        ways = CELLS[name]
        cells = rng.choice(np.array(ways[rng.integers(len(ways)) * rng.integers(2)], object), count)
        for start in rng.integers(count, size=rng.integers(3)):  # a run of cells that only some batches see
            run = cells[start : start + rng.choice([1, 4, count])]
            run[:] = rng.choice(ways[rng.integers(len(ways))], len(run)).tolist()
        frame[name] = cells
    path = folder / rng.choice(["t.csv", "t.csv", "t.csv", "t.parquet"])
    if path.suffix == ".parquet":
        frame.mask(frame == "").to_parquet(path, row_group_size=50)
    else:
        gap, end = str(rng.choice([",", ";", "\t"])), str(rng.choice(["\n", "\r\n", "\r"]))
        lines = frame.to_csv(index=False, sep=gap, lineterminator="\0").split("\0")
        faults = [
            "",
            "",
            gap * len(names),
            lines[0],
            "\ufeff" + lines[0],
            "ragged",
            f'"open{gap * len(names)}',
            '9\\"x' + gap * len(names),
        ]
        for place in rng.integers(1, len(lines) + 1, size=rng.integers(3)):
            lines.insert(place, faults[rng.integers(len(faults))])
        path.write_bytes((end.join(lines) + rng.choice(["", f"{end}Source: a survey"])).encode())
    schema = Schema(
        [schemas[name] for name in names], Schema.of(frame[["id"]].assign(x=range(count))[["x"]]).dialect
    )
    return path, schema, count


@settings(max_examples=40)
@given(seed=st.integers(0, 10**6))
def test_messy_columns_and_rows(seed, schemas, tmp_path_factory):
    rng = np.random.default_rng(seed)
    path, schema, count = messy_file(rng, schemas, tmp_path_factory.getbasetemp())
    size, rows = int(rng.integers(count // 2, 5 * count)), int(rng.integers(count // 12 + 1, count))
    np.testing.assert_equal(outcome(in_batches, path, schema, size, rows), outcome(whole, path, schema))


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("size", [1, 50])
def test_every_way_of_saving(form, size, fit, save):
    schema, _ = fit(HEADER + BODY * 5)
    path = save(SAVED[form])
    np.testing.assert_equal(outcome(in_batches, path, schema, size, 2), outcome(whole, path, schema))


def test_a_last_batch_can_settle_how_the_first_is_read(fit, save):
    schema, _ = fit("day\n" + "2024-01-05\n31/01/2024\n30/01/2024\n" * 9)
    path = save("id,day\n" + "1,02/03/2024\n" * 20 + "2,03/31/2024\n" * 5)
    _, values, notes = in_batches(path, schema, 30, 4)
    assert values[0, 0] + schema.features[0].origin == np.datetime64("2024-02-03").astype(int)
    assert notes == ["The dates in 'day' have the month first, unlike those in training."]


def test_a_total_keeps_its_row_and_gets_a_note(fit, save):
    schema, _ = fit(HEADER + BODY * 5)
    ids, _, notes = whole(save(SAVED["totals"]), schema)
    assert len(ids) == 5 and "'Total', looks like a total" in notes[0]


def test_a_file_that_is_cut_short_is_refused_before_any_batch(fit, save):
    path = save(gzip.compress((HEADER + BODY * 500).encode())[:-9], "t.csv.gz")
    assert "cannot be read" in outcome(in_batches, path, fit(HEADER + BODY * 5)[0], 999, 99)


@pytest.mark.parametrize(
    "ids", [pd.array([None] * 9 + [2**60, 7], "Int64"), pd.Categorical([None] * 9 + ["a", "b"]), None]
)
def test_a_parquet_files_ids_keep_their_type_in_every_batch(ids, tmp_path):
    frame = pd.DataFrame({"x": np.arange(11.0)})
    frame = frame.rename_axis("id") if ids is None else frame.assign(id=ids)
    frame.to_parquet(tmp_path / "t.parquet")
    with patch.object(parquet, "BATCH_ROWS", 3):
        file = open_file(tmp_path / "t.parquet", ["id"], Schema.of(frame[["x"]]))
        write_table((each[["id"]] for each in file.frames), tmp_path / "p.parquet")
    assert (
        pd.read_parquet(tmp_path / "p.parquet")["id"].dropna().tolist()
        == frame.reset_index()["id"].dropna().tolist()
    )


@pytest.mark.parametrize("name", ["-", "p.csv", "p.parquet"])
def test_a_failure_part_way_leaves_no_output(name, tmp_path, monkeypatch, capfd):
    def failing():
        yield pd.DataFrame({"y": [1.5]})
        raise InputError("The file has changed.")

    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError):
        write_table(failing(), type(tmp_path)(name))
    assert not list(tmp_path.iterdir()) and not capfd.readouterr().out
