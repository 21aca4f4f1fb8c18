"""A table to predict that another tool wrote gets training's values, a refusal, or a note."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from lib.tables.errors import InputError
from lib.tables.target import Target, Unlabelled

COUNTS = list(range(1017, 9000, 131))
DAYS = [dt.datetime(2019, 1, 1, 3, 4, 5) + dt.timedelta(days=7 * n, minutes=n) for n in range(200)]


def table(cells, separator=","):
    return pd.DataFrame({"z": np.arange(len(cells)) % 3, "x": cells}).to_csv(index=False, sep=separator)


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ",")])
def test_grouped_thousands_are_not_taken_for_fractions(fit, predict, separator, mark):
    schema, matrix = fit(table(COUNTS, separator))
    grouped = table([f"{n:,}".replace(",", mark) for n in COUNTS], separator)
    with pytest.raises(InputError, match="decimal separator"):
        predict(schema, grouped)
    assert (predict(schema, grouped, decimal="," if mark == "." else ".") == matrix).all()


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        ([f"{n / 1000:.3f}" for n in COUNTS], [f"{n / 1000:.3f}".replace(".", ",") for n in COUNTS]),
        ([f"{day:%y-%m-%d}" for day in DAYS], [f"{day:%d/%m/%Y}" for day in DAYS]),
        (["no", "yes"] * 9, [0, 1] * 9),
        (["f", "t"] * 9, [False, True] * 9),
        (["N", "Y"] * 9, ["No", "Yes"] * 9),
        (COUNTS, [f"{n}.-" for n in COUNTS]),
        *(
            (DAYS, [day.strftime(form) for day in DAYS])
            for form in ("%d-%b-%y %I.%M.%S.000000 %p", "%Y-%m-%d-%H.%M.%S.000000", "%b %d %Y %I:%M:%S:000%p")
        ),
    ],
)
def test_another_spelling_gives_the_same_values(fit, predict, trained, given):
    schema, matrix = fit(table(trained))
    assert predict(schema, table(given)) == pytest.approx(matrix)


def test_a_year_that_moved_to_the_front_is_refused(fit, predict):
    schema, _ = fit(table([f"{day:%Y-%m-%d}" for day in DAYS]))
    with pytest.raises(InputError, match="year first or last"):
        predict(schema, table([f"{day:%y/%m/%d}" for day in DAYS]))


def test_another_unit_is_named(fit, predict):
    schema, _ = fit(table(COUNTS))
    predict(schema, table([1000 * n for n in COUNTS]), notes := [])
    assert "Check the unit" in notes[0]


def test_short_clocks_beside_long_ones_are_minutes(fit):
    seconds = [*range(60, 1400, 20), *range(3600, 7000, 300)]
    cells = [str(dt.timedelta(seconds=n)).removeprefix("0:") for n in seconds]
    assert fit(table(cells))[1][:, 1] == pytest.approx(seconds)


@pytest.mark.parametrize(
    "ending", ["NULL,254,87.8\n", "Overall,254,87.8\n", "Total,254,87.8\nAverage,6.35,2.195\n"]
)
def test_totals_are_known_by_their_sums(fit, ending):
    rows = "".join(f"{'abc'[n % 3]},{n * 7 % 13 + 0.5},{n % 5 + n / 100}\n" for n in range(40))
    assert len(fit(f"b,a,y\n{rows}{ending}")[1]) == 40


def test_odd_first_and_last_rows_get_their_predictions(fit, predict):
    schema, _ = fit(
        "id,city,a\n" + "".join(f"{n},{'Rome' if n % 2 else 'Oslo'},{n % 7}\n" for n in range(30))
    )
    assert len(predict(schema, "city,a\nParis,prefer not to say\nRome,1\n")) == 2
    assert len(predict(schema, "id,city,a\n1,Rome,1\nwalk in,,\n")) == 2
    assert len(predict(schema, "city,a\n----,-\nRome,1\n\n(1 rows affected)\n")) == 1


@pytest.mark.parametrize("labels", [["0", "1", "0.00", "1.00"], ["0", "1", "FALSE", "TRUE"]])
def test_spellings_of_zero_and_one_are_two_classes(labels):
    assert Target.of(pd.Series(labels * 9)).values.tolist() == [0, 1] * 18


def test_a_marker_beside_yes_and_no_is_no_class():
    with pytest.raises(Unlabelled):
        Target.of(pd.Series(["t", "f", "\\N"] * 9))


def test_long_codes_keep_their_order(fit):
    codes = [maker + 7 * n for maker in (4006381333900, 5901234123400) for n in range(10)]
    schema, matrix = fit(table(codes * 9))
    assert not schema.categorical[-1] and matrix[:20, -1].tolist() == list(range(20))
