import numpy as np
import pandas as pd
import pytest

from lib.tables.bulk import Dialect
from lib.tables.errors import InputError
from lib.tables.target import Target, unlabelled


def from_file(cells, task=None, decimal="."):
    return Target.of(pd.Series(cells, dtype="str", name="y"), task, Dialect(",", decimal))


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([1, 2, 3] * 5, "multiclass"),
        ([0.5, 7.5] * 5, "binary"),
        ([True, False], "binary"),
        ([0.5, 1, 1.5] * 5, "regression"),
        (list(range(11)) * 5, "regression"),
        ([100, 250, 420], "regression"),
        (["NA", "NO", "SE"], "multiclass"),
        ([f"{n:02}" for n in range(15)] * 3, "multiclass"),
    ],
)
def test_a_frame_and_a_file_get_the_same_guess(cells, kind):
    assert Target.of(pd.Series(cells)).kind == from_file([str(cell) for cell in cells]).kind == kind


def test_the_guess_can_be_overridden():
    assert from_file(["1", "2", "3"] * 5, "regression").values[:3].tolist() == [1, 2, 3]
    assert Target.of(pd.Series(range(30)), "classification").classes == list(range(30))


def test_a_numeric_target_follows_its_files_decimal_mark():
    cells = ["1.200", "1,250", "7"]
    assert from_file(cells, decimal=",").values.tolist() == [1200, 1.25, 7]
    assert from_file(cells).values.tolist() == [1.2, 1250, 7]


@pytest.mark.parametrize(
    ("cells", "classes", "values"),
    [
        (["10", "007", "1.50", "7"], ["1.50", "007", "7", "10"], [3, 1, 0, 2]),
        (["yes", "no", "yes ", "yes"], ["no", "yes"], [1, 0, 1, 1]),
        (["1", "1.0", "0", "1"], ["0", "1"], [1, 1, 0, 1]),
        (["TRUE", "true", "FALSE", "TRUE"], ["FALSE", "TRUE"], [1, 1, 0, 1]),
        (["NA", "None", "NA"], ["NA", "None"], [0, 1, 0]),
    ],
)
def test_labels_are_kept_as_written(cells, classes, values):
    target = from_file(cells, "classification")
    assert (target.classes, target.values.tolist()) == (classes, values)


@pytest.mark.parametrize("dtype", [object, "str", "string[pyarrow]", "category"])
def test_a_frames_labels_sort_as_numpys_do(dtype):
    target = Target.of(pd.Series(["2", "10", "b", "2"], [9, 3, 3, 0], dtype))
    assert (target.classes, target.values.tolist()) == (["10", "2", "b"], [1, 0, 2, 1])


def test_a_class_that_may_be_a_slip_is_named():
    assert "'NA' as a class" in from_file(["no", "yes", "NA"] * 3).notes[0]
    assert "both 'Yes' and 'yes'" in from_file(["Yes", "yes", "no"]).notes[0]


PRICES = [f"{n}.5" for n in range(30)]


@pytest.mark.parametrize(
    ("cells", "task", "message"),
    [
        (["a", None, " ", "b"], None, "'y' is blank or infinite in 2 rows of 4"),
        ([*PRICES, "NA", "inf", None], None, "'y' is blank or infinite in 3 rows"),
        (["0", "1", "NA"] * 3, None, "no value, counting 'NA', in 3 rows"),
        (["TRUE", "FALSE", "?"] * 3, "classification", "no value, counting '[?]'"),
        ([f"{n},000" for n in range(10, 70)] + ["45,00"], None, "no value, counting '45,00', in 1 row"),
        ([None, None], None, "blank or infinite in 2 rows"),
        ([*PRICES, *["ask"] * 9], None, "must hold numbers for regression, but has 'ask' in 9 rows"),
        (["a", "a"], None, "'y' is constant"),
        (["1.5", "1.50"], "regression", "'y' is constant"),
        (["a", "b", "c"], "binary", "has 3 classes"),
        ([f"name{n}" for n in range(30)], None, "30 different labels in 30 rows"),
        ([f"2024-01-{n:02}" for n in range(1, 31)], None, "holds dates"),
        ([str(n) for n in range(1001)], "multiclass", "1,001 classes, and the limit is 1,000"),
        (["a", "b"], "ranking", "no task 'ranking'"),
        ([], None, "no rows"),
    ],
)
def test_an_unusable_target_is_refused_with_its_name_and_count(cells, task, message):
    with pytest.raises(InputError, match=message):
        from_file(cells, task)


def test_the_rows_that_were_refused_can_be_dropped():
    for column in (
        pd.Series([*PRICES, "n/a", "ask", None, "-inf"]),
        pd.Series([*range(30), None, np.nan, np.inf]),
    ):
        assert len(Target.of(column[~unlabelled(column)]).values) == 30


def test_none_among_words_is_a_class():
    assert from_file(["None", "Mild", "Severe"] * 3).classes == ["Mild", "None", "Severe"]


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        (["1", "1", "0"], "1"),
        ([1, 1, -1], 1),
        ([True, True, False], True),
        (["Yes", "Yes", "no"], "Yes"),
        (["legit", "legit", "fraud"], "fraud"),
        ([2, 2, 1], 1),
    ],
)
def test_the_positive_class_is_the_usual_one_or_else_the_rarer(labels, positive):
    target = Target.of(pd.Series(labels))
    assert target.classes[target.positive_class()] == positive
    assert target.classes[target.positive_class(str(labels[0]))] == labels[0]
    with pytest.raises(InputError, match="'other' is not one of"):
        target.positive_class("other")
