import decimal
import json

import numpy as np
import pandas as pd
import pytest

from lib.automl.model_file import upgraded_schema
from lib.tables.errors import InputError
from lib.tables.schema import Schema

NAN = np.nan
RNG = np.random.default_rng


def fitted(cells, name="x"):
    """The schema, and the matrix columns, of one column beside another that is always kept."""
    frame = pd.DataFrame({name: cells, "other": np.arange(len(cells)) / 2})
    schema = Schema.of(frame)
    return schema, schema.encode(frame)[:, :-1]


def predicted(schema, cells):
    notes = []
    return schema.encode(pd.DataFrame({"x": cells, "other": 0}), notes)[:, 0], " ".join(notes)


def test_columns_are_matched_by_name_whatever_it_holds():
    frame = pd.DataFrame({"a,b": [1, 2], "a:b": [3, 4], 7: [5, 6], ("c", "[d]"): [7, 8]})
    schema = Schema.of(frame)
    assert schema.sources == ["a,b", "a:b", "7", "('c', '[d]')"]
    assert schema.encode(frame.iloc[:, ::-1].assign(extra="?")).tolist() == [[1, 3, 5, 7], [2, 4, 6, 8]]
    with pytest.raises(InputError, match="missing: 'a,b', '7'"):
        schema.encode(frame.iloc[:, [1, 3]])


def test_a_name_in_another_case_stands_in_only_if_it_is_free():
    schema = Schema.of(pd.DataFrame({"age": [1, 2], "Age": [3, 4], "n": [5, 6]}))
    assert schema.encode(pd.DataFrame({"Age": [3], "age": [1], "N ": [5]})).tolist() == [[1, 3, 5]]
    with pytest.raises(InputError, match="missing: 'age'"):
        schema.encode(pd.DataFrame({"Age": [3], "n": [5]}))


def test_unseen_and_blank_levels_are_missing():
    schema, _ = fitted(["b", "NA", None, "b"])
    codes, notes = predicted(schema, ["NA", "new", None, " B"])
    np.testing.assert_array_equal(codes, [0, NAN, NAN, 1])
    assert "'new'" in notes
    assert schema.categorical.tolist() == [True, False]


def test_codes_match_whether_they_come_as_text_or_floats():
    schema, _ = fitted(["01", "02", "A1", "2", "true"])
    np.testing.assert_array_equal(predicted(schema, [1.0, NAN])[0], [0, NAN])
    assert predicted(schema, [True])[0] == 4
    with pytest.raises(InputError, match="2 could be any of '02', '2'"):
        predicted(schema, [2.0])
    assert predicted(fitted(pd.Categorical([2.0, 7.0, None]))[0], ["7"])[0] == 1


def test_a_word_that_pandas_blanked_in_training_stays_blank():
    assert np.isnan(predicted(fitted(["none", "some", None])[0], ["None"])[0])


def test_many_cells_overrule_training():
    values, _ = predicted(fitted(["1,200.5", "7"])[0], ["1,200", "2,5", "3,5", "4,5"])
    assert values.tolist() == pytest.approx([1.2, 2.5, 3.5, 4.5])
    assert "the month first, unlike" in predicted(fitted(["31/01/2024", "01/02/2024"])[0], ["01/31/2024"])[1]


def test_a_column_that_has_gone_blank_is_named():
    assert predicted(fitted([1, 2])[0], [None] * 20)[1] == "No row has a usable value in 'x'."


def test_a_stray_with_letters_is_a_stray_in_a_row_alone_too():
    assert np.isnan(predicted(fitted([1, 2])[0], ["12A"])[0])


def test_infinity_is_missing_and_huge_numbers_are_clipped():
    schema, matrix = fitted([1] * 9 + [np.inf, -1e300])
    np.testing.assert_array_equal(matrix[8:, 0], [1, NAN, np.finfo(np.float32).min])
    assert "'x' is infinite in 1 row" in schema.notes[0]
    assert "'x' is beyond" in schema.notes[1]


def test_large_and_close_numbers_stay_apart():
    assert np.diff(fitted(1_700_000_000 + np.array([0, 1, 3]))[1][:, 0]).tolist() == [1, 2]


BACKENDS = {
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "object": lambda frame: frame.astype(object),
    "text": lambda frame: frame.astype("string[python]"),
    "categories": lambda frame: frame.astype({"word": "category", "day": "category"}),
    "narrow": lambda frame: frame.astype({"whole": "int8[pyarrow]", "real": "float16", "day": "M8[s]"}),
    "sparse": lambda frame: frame.astype({"real": "Sparse[float]"}),
    "dates": lambda frame: frame.assign(day=frame["day"].dt.date, real=frame["real"].map(decimal.Decimal)),
    "arrow dates": lambda frame: frame.astype({"day": "date32[pyarrow]"}),
    "zoned": lambda frame: frame.assign(day=frame["day"].dt.tz_localize("Asia/Tokyo")),
}


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_dtype_backend_gives_the_same_numbers(backend):
    frame = pd.DataFrame(
        {
            "whole": [1, None, 3],
            "real": [0.5, 1.5, None],
            "word": [None, "b", "a"],
            "flag": [True, None, False],
            "day": pd.to_datetime(["2024-01-01", None, "2024-01-03"]),
        },
        index=[5, 5, 0],
    )
    other = BACKENDS[backend](frame)
    expected = [[1, 0.5, NAN, 1, -1, 1, 0], [NAN, 1.5, 1, NAN, NAN, NAN, NAN], [3, NAN, 0, 0, 1, 3, 2]]
    np.testing.assert_array_equal(Schema.of(other).encode(other), expected)
    np.testing.assert_array_equal(Schema.of(frame).encode(other), expected)


def test_odd_cells_do_not_crash():
    assert fitted(pd.to_timedelta([1, 2], "min"))[1].tolist() == [[60], [120]]
    assert fitted([[1], [2], [1]])[1].tolist() == [[0], [1], [0]]
    assert fitted(pd.period_range("2024-01", periods=2, freq="M"))[1][:, 1].tolist() == [1, 2]
    assert fitted(["a", 1, 2.5, b"a"])[1].tolist() == [[2], [0], [1], [2]]


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("id", range(100), "row ids"),
        ("Unnamed: 0", range(100), "row ids"),
        ("CustomerId", RNG(0).choice(10**7, 100, replace=False), "row ids"),
        ("Record No", [f"{n:04}" for n in range(100)], "row ids"),
        ("email", [f"user{n // 2}@example.org" for n in range(100)], "ids, since few values repeat"),
        ("x", [3] * 100, "constant"),
        ("x", ["a"] * 100, "constant"),
        ("x", [None] * 100, "empty"),
        ("x", [" "] * 100, "empty"),
    ],
)
def test_a_column_that_teaches_nothing_is_set_aside_and_not_needed_again(name, cells, reason):
    schema, _ = fitted(list(cells), name)
    assert schema.notes == [f"Ignored as {reason}: {name!r}."]
    assert schema.encode(pd.DataFrame({"other": [2]})).tolist() == [[2]]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("year", range(1900, 2000)),
        ("paid", RNG(0).choice(10**5, 100, replace=False)),
        ("store_id", np.arange(100) % 7),
        ("x", [1, None] * 50),
    ],
)
def test_a_lookalike_of_those_is_kept(name, cells):
    assert fitted(list(cells), name)[0].sources == [name, "other"]


def test_a_nearly_numeric_column_is_read_as_numbers_and_its_unparsed_values_are_named():
    schema, matrix = fitted([f"${n:,}.00" for n in range(990, 1090)] + ["call us"])
    np.testing.assert_array_equal(matrix[:, 0], [*range(990, 1090), NAN])
    assert schema.notes == [
        "'x' is read as numbers: '$990.00' as 990.",
        "'x' holds numbers, so 'call us', in 1 row, will count as missing.",
    ]
    np.testing.assert_array_equal(predicted(schema, ["1,200", "call us"])[0], [1200, NAN])
    with pytest.raises(InputError, match=r"'x' held numbers in '.' in training, but here has 'a'"):
        predicted(schema, list("abcde"))


def test_numbers_among_many_words_are_categories_and_said_to_be():
    schema, _ = fitted(["0", "1", "2", "many"] * 10)
    assert schema.categorical[0]
    assert schema.notes == ["'x' is not read as numbers, because it also has 'many'."]


def test_percent_signs_on_one_side_only_are_named():
    values, notes = predicted(fitted(["12%", "5%"])[0], [0.25])
    assert (values.tolist(), "0.12 counts as 12%" in notes) == ([0.25], True)
    with pytest.raises(InputError, match="held numbers in '%' in training, but here has '12'"):
        predicted(fitted(["12%", "5%"])[0], [12, 13, 14, 15, 16])
    for training, value in [([12, 5], 25), ([0.12, 0.05], 0.25)]:
        values, notes = predicted(fitted(training)[0], ["25%"])
        assert (values.tolist(), "had no unit in training" in notes) == ([value], True)


def test_the_order_of_day_and_month_is_learned_once():
    for training, days in [(["31/01/2024", "01/02/2024"], 31), (["01/31/2024", "02/01/2024"], 1)]:
        assert np.diff(predicted(fitted(training)[0], ["01/01/2024", "01/02/2024"])[0]) == days
    standard = fitted(["2024-01-31", "2024-02-01"])[0]
    with pytest.raises(InputError, match="'01/02/2024' could have the day or the month first"):
        predicted(standard, ["01/02/2024"])
    with pytest.raises(InputError, match="day numbers"):
        predicted(standard, [45322])


def test_an_order_that_no_date_proves_is_said_and_held_to():
    schema, matrix = fitted(["01/01/2024", "01/02/2024", "01/03/2024"])
    assert matrix[:, 1].tolist() == [1, 2, 3]
    assert "taken to have the day first" in schema.notes[1]
    with pytest.raises(InputError, match="Training guessed"):
        predicted(schema, ["01/31/2024"])


def test_free_text_gives_a_few_columns_and_leaves_no_row_in_the_schema():
    cells = [f"The order secret{n} was {'Late!' if n % 3 else 'fine'}" for n in range(3000)]
    schema, matrix = fitted(cells)
    assert schema.sources == ["x", "x", "x", "other"]
    assert matrix[:2].tolist() == [[len(cells[0]), 1, 0], [len(cells[1]), 0, 1]]
    assert "secret" not in json.dumps(schema.to_json())


def test_only_the_commonest_of_very_many_levels_are_kept():
    schema, matrix = fitted([f"k{n}" for n in range(3000)] * 5 + ["z"] * 9)
    assert np.nanmax(matrix) == matrix[-1] == 999
    assert "'x' has 3,001 values" in schema.notes[0]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"a": []}), "no rows"),
        (pd.DataFrame({"id": [1, 2], "b": 0}), "No column is left.*'id'.*'b'"),
        (pd.DataFrame([[1, 2], [3, 4]], columns=[1, "1"]), "More than one column is named '1'"),
        (pd.DataFrame({"a": [1j, 2j]}), "'a' holds complex numbers"),
    ],
)
def test_a_frame_with_nothing_to_learn_from_is_refused(frame, message):
    with pytest.raises(InputError, match=message):
        Schema.of(frame)


# Saved models hold schemas like this one. Later releases must go on reading it as this one does.
SAVED = """{"columns": [
    {"type": "number", "name": "n"},
    {"type": "number", "name": "cost", "decimal": ",", "unit": "kg", "offset": 1000.0},
    {"type": "date", "name": "day", "parts": ["month", "day", "weekday", "hour"], "origin": 19723,
     "first": "day", "guessed": true},
    {"type": "category", "name": "code", "levels": ["01", "NA"]},
    {"type": "text", "name": "note", "words": ["fine", "late"]}
], "decimal": ".", "separator": ","}"""


def test_the_first_saved_form_still_gives_its_numbers():
    schema = Schema.from_json(upgraded_schema(json.loads(SAVED)))
    row = {"n": "1,200", "cost": "1.200 kg", "day": "01/02/2024 18:00", "code": "NA", "note": "So late."}
    assert schema.encode(pd.DataFrame([row])).tolist() == [[1200, 200, 31.75, 2, 1, 3, 18, 1, 8, 0, 1]]
    assert Schema.from_json(schema.to_json()) == schema
    with pytest.raises(InputError, match="damaged, or from a newer release"):
        Schema.from_json(json.loads(SAVED.replace('"text"', '"image"')))


@pytest.mark.parametrize(
    "values",
    [
        [maker + 7 * n for maker in (4006381333900, 5901234123400) for n in range(10)],
        [10**18 + n for n in range(10)] + [7],
        [f"{10**25 + n}" for n in range(20)],
        ["250.1", "250.10", "250.2", "250.20", "401.9"],
        [10.0**power for power in range(-300, 300, 25)],
        [n * 1e-45 for n in range(1, 30)],
        [0, *range(1_700_000_000, 1_700_000_050)],
        ["<1", "1", "2", "100", ">100"],
        [f"{year}-{(year + 1) % 100:02}" for year in range(1995, 2020)],
    ],
)
def test_values_that_differ_stay_different(values):
    assert len(np.unique(fitted(list(values) * 5)[1][:, 0])) == len(values)


def test_codes_that_a_tool_has_rounded_are_refused():
    schema, _ = fitted([maker + n for maker in (4006381333900, 5901234123400) for n in range(10)] * 5)
    assert predicted(schema, [4006381333901.0])[0] == 1
    with pytest.raises(InputError, match="could be any of"):
        predicted(schema, np.array([4006381333901], np.float32))
    with pytest.raises(InputError, match="a spreadsheet has rounded them"):
        predicted(schema, ["4.00638E+12"])
    assert np.isnan(predicted(fitted(["250.1", "V27.0"])[0], ["250.10"])[0])


@pytest.mark.parametrize(
    ("form", "features"),
    [
        ("{0}/{1}", [7, 107]),
        ("[{0}, -{1}.5]", [7, -107.5]),
        ("{0}-{1} m", [7, 107]),
        ("POINT({0} {1})", [7, 107]),
    ],
)
def test_each_number_in_a_cell_of_fixed_form_is_a_feature(form, features):
    assert fitted([form.format(n, n + 100) for n in range(50)])[1][7].tolist() == features


def test_units_that_do_not_convert_are_kept_apart():
    matrix = fitted([f"{n} {unit}" for n in range(30) for unit in ("mph", "knots")])[1]
    assert matrix[14:16].tolist() == [[7, 1], [7, 0]]


def test_common_words_among_numbers_get_a_feature_of_their_own():
    schema, matrix = fitted([*map(str, range(30)), *["free", "ask"] * 10])
    np.testing.assert_array_equal(matrix[29:32], [[29, NAN], [NAN, 1], [NAN, 0]])
    assert predicted(schema, ["free", "ask"] * 10)[1].startswith("No row has a usable value")


def test_a_rare_spelling_is_the_usual_level():
    assert fitted(["north"] * 30 + ["south", "NORTH"])[1][-2:, 0].tolist() == [1, 0]


def test_text_without_spaces_is_free_text():
    words = ["早餐", "电梯", "空调", "满意", "停车", "失望", "房间", "价格"]
    schema, _ = fitted(["".join(RNG(n).choice(words, 5)) for n in range(200)])
    assert {"满意", "失望"} <= set(schema.features[0].words)


def test_two_digit_years_keep_their_order_and_their_century_is_held_to():
    schema, matrix = fitted([f"31/01/{year % 100:02}" for year in range(1940, 2004)])
    assert (np.diff(matrix[:, 0]) > 0).all()
    assert predicted(schema, ["1955-01-31"])[0] == matrix[15, 0]
    assert "from 1922 to 2021" in schema.notes[1]
    with pytest.raises(InputError, match="another century"):
        predicted(schema, ["1855-01-31"])


def test_a_time_is_the_same_in_any_zone_and_with_none_is_in_that_of_training():
    schema, _ = fitted(["2024-01-13 05:30:00-08:00", "2024-01-14 06:30:00-08:00"])
    values, _ = predicted(schema, ["2024-01-13 05:30 PST", "2024-01-13T13:30:00Z", "2024-01-13 05:30"])
    assert np.ptp(values) == 0
    assert "UTC-8" in predicted(schema, ["2024-01-13 05:30"])[1]
    with pytest.raises(InputError, match="several offsets"):
        predicted(fitted(["2024-01-13 05:30-08:00", "2024-07-14 09:30-07:00"])[0], ["2024-01-13 05:30"])


def test_a_duration_is_the_same_typed_or_written():
    durations = pd.to_timedelta([-90, 0, 4000, 300_000], "s")
    for trained in (durations, durations.astype(str)):
        for given in (durations, durations.astype(str), list(map(str, durations.to_pytimedelta()))):
            assert predicted(fitted(trained)[0], given)[0].tolist() == [-90, 0, 4000, 300_000]
