import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lib.ensemble import folds
from lib.tables.errors import InputError
from tests.automl.fixtures import fitted, prepared_of
from tests.problems import table


@given(st.integers(0, 10**6), st.integers(4, 40), st.integers(2, 7))
def test_no_group_spans_two_folds_and_every_scored_class_is_trained_on(seed, groups, count):
    rng = np.random.default_rng(seed)
    of_row = np.concatenate([np.arange(groups), rng.integers(groups, size=80)])
    classes = rng.choice(3, len(of_row), p=[0.8, 0.18, 0.02])
    assigned = folds.by_group(of_row, classes, count, seed)
    assert pd.Series(assigned).groupby(of_row).nunique().max() == 1
    assert set(assigned) - {-1} == set(range(assigned.max() + 1))
    for rare in np.unique(classes):
        if len(set(of_row[classes == rare])) == 1:
            assert set(assigned[classes == rare]) == {-1}


def test_random_folds_share_out_each_class():
    classes = np.repeat([0, 1, 2], [100, 20, 5])
    assert (
        pd.crosstab(folds.by_group(np.arange(125), classes, 5, 0), classes).to_numpy().tolist()
        == [[20, 4, 1]] * 5
    )


def test_a_giant_group_is_not_the_first_fold():
    groups = np.concatenate([np.zeros(900, int), np.repeat(np.arange(1, 21), 30)])
    assert folds.by_group(groups, np.zeros(1500, int), 5, 0)[0] != 0


@given(st.lists(st.integers(0, 30), min_size=2, max_size=200).filter(lambda times: len(set(times)) > 1))
def test_each_period_is_later_than_all_before_it(times):
    periods = pd.Series(times).groupby(folds.by_time(np.array(times), 5))
    assert list(periods.groups) == list(range(-1, len(periods) - 1)) and len(periods) > 1
    assert (periods.max().to_numpy()[:-1] < periods.min().to_numpy()[1:]).all()


def test_a_large_table_in_time_order_runs_the_latest_folds():
    frame = pd.DataFrame({"x": np.arange(300_000) % 7, "y": np.arange(300_000) / 2})
    problem = prepared_of(frame, times=np.arange(300_000)).problem
    assert problem.folds_needed(folds.ENOUGH_ROWS) == problem.n_folds == 2 and problem.folds[0, -1] == 1
    assert problem.training_rows(1).sum() == 280_000


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%d %b %Y", None])
def test_times_are_ordered_as_dates_not_as_text(spelling):
    days = pd.Series(pd.date_range("2023-11-20", periods=240)).sample(frac=1, random_state=0)
    times = days.dt.strftime(spelling) if spelling else days
    found = prepared_of(table("regression"), times=times).problem.folds[0]
    assert (found == folds.by_time(days.rank().to_numpy(), 5)).all()


def test_groups_take_away_what_a_model_learns_by_heart():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(20), 15)
    frame = pd.DataFrame({"height": rng.normal(size=20)[person], "y": rng.normal(size=20)[person]})
    shuffled_index = pd.Series(person, index=rng.permutation(300))
    assert fitted(frame, metric="r2").summary.score > 0.9
    assert fitted(frame, groups=shuffled_index, metric="r2").summary.score < 0.4


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (dict(groups=["a"] * 240), "one group"),
        (dict(groups=[None, *range(239)]), "group is blank in 1 row"),
        (dict(groups=range(239)), "240 rows, but the shape of its groups"),
        (dict(times=[3] * 240), "same time"),
        (dict(times=["soon", "later"] * 120), "dates or numbers"),
        (dict(times=range(240), groups=range(240)), "either groups or time"),
    ],
)
def test_unusable_groups_and_times_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        prepared_of(table("regression"), **given)


def copies_share_a_fold(frame, **given):
    assigned = prepared_of(frame, **given).problem.folds[0]
    return pd.Series(assigned).groupby(frame.index).nunique().max() == 1


@pytest.mark.parametrize("kind", ["regression", "binary"])
def test_copies_of_a_row_share_a_fold(kind):
    frame = pd.concat([table(kind), table(kind), table(kind)[:20]])
    assert copies_share_a_fold(frame)
    assert copies_share_a_fold(frame.assign(id=range(500)))
    assert copies_share_a_fold(frame, groups=np.arange(500) // 4)
    assert copies_share_a_fold(frame, times=np.arange(500))
    assert "The table repeats 260 rows" in prepared_of(frame).notes[0]


@pytest.mark.parametrize("repeated_columns", [1, 4])
def test_rows_that_coincide_by_chance_are_no_copies(repeated_columns):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(np.tile(rng.integers(6, size=(2000, 3)), repeated_columns)).add_prefix("x")
    assert prepared_of(frame.assign(y=frame["x0"] + rng.normal(0, 2, 2000) > 3)).notes == []


def test_folds_of_ones_own_are_kept():
    assert prepared_of(table("binary"), fold_ids=["10", "9", "2"] * 80).problem.folds[0, :3].tolist() == [
        2,
        1,
        0,
    ]
