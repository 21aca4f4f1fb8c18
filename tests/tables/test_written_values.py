import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lib.tables.cells import Cells
from lib.tables.dates import DAY, Calendar, Dates, as_times, part_of
from lib.tables.errors import InputError
from lib.tables.numbers import Numbers, as_numbers

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,200", "-$3.50", "($7)", "$-2", "15"], [1200, -3.5, -7, -2, 15]),
        (["1.200,50 €", "1.200 €", "3 €"], [1200.5, 1200, 3]),
        (["12%", "0.5 %", "-3%", "0", "7"], [0.12, 0.005, -0.03, 0, NAN]),
        (["1,200", "950"], [1200, 950]),
        (["1,200", "0,5"], [1.2, 0.5]),
        (["12,34,567", "1'234.5", "1 234"], [1234567, 1234.5, 1234]),
        (["\u22125", "5-", "+5", "1E3", ".5", "5.", "\uff11\uff12"], [-5, -5, 5, 1000, 0.5, 5, 12]),
        (["36 months", "60 months"], [36, 60]),
        (["80 m\u00b2", "95.5 m\u00b2"], [80, 95.5]),
        (["5 kg", "6 kg"] * 5 + ["500 g"], [5, 6] * 5 + [0.5]),
        (["$5", "$6", "£7", "$1.2M", "USD 8", "$3k"], [5, 6, NAN, 1.2e6, 8, 3000]),
        (["5.8K", "850", "1.2m", "3 billion"], [5800, 850, 1.2e6, 3e9]),
        (["Rs.100", "Rs. 2,500.50"], [100, 2500.5]),
        (["1.2M", "850"], [1.2e6, 850]),
        (["5 k€", "1,5 Mio €", "7 €"], [5000, 1.5e6, 7]),
        (["1.2 m", "3 m", "50 cm"], [1.2, 3, 0.5]),
        (["2 GB", "4 GB", "512 MB"], [2, 4, 0.512]),
        (["5'11\"", "6'", "5 ft 6 in"], [5 + 11 / 12, 6, 5.5]),
        (["55:46", "1:14:03", "2:36"], [3346, 4443, 156]),
        (["1h 30m", "45m", "PT2H", "2 days, 1:00:00", "1:02.5"], [5400, 2700, 7200, 176_400, 62.5]),
        (["10\u00b3", "2.5 \u00d7 10\u207b\u00b2", "1\u00bd", "2 3/4", "103"], [1000, 0.025, 1.5, 2.75, 103]),
        (["<1", "1", ">100", "65+", "~7"], [0.999, 1, 100.1, 65.065, 7]),
        (["< 1 year", "2 years", "10+ years", "3 years"], [0.999, 2, 10.01, 3]),
        (["50,000"] * 30 + ["45,00"], [50_000] * 30 + [NAN]),
        (["12A", "12", "13", "A12", "1-2", "1.2.3", "(4"], [NAN, 12, 13, NAN, NAN, NAN, NAN]),
        (["TRUE", "false", "-Infinity", "n/a", None], [1, 0, -np.inf, NAN, NAN]),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    numbers = Numbers(Cells.of(pd.Series(cells)))
    np.testing.assert_allclose(numbers.cells.by_row(numbers.values(numbers.notation(), strict=True)), values)


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_amounts_come_back_under_any_convention(cents, marks):
    cells = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    assert as_numbers(pd.Series(cells)).tolist() == [cent / 100 for cent in cents]


def test_weights_with_a_word_are_refused():
    with pytest.raises(InputError, match="'w' must hold numbers, but has 'heavy' in 1 row"):
        as_numbers(pd.Series(["1", "heavy"], name="w"))


FORMATS = [
    "%Y-%m-%d",
    "%Y/%m/%d %H:%M",
    "%Y-%m-%dT%H:%M:%SZ",
    "%d/%m/%Y %H:%M:%S",
    "%m/%d/%y %I:%M %p",
    "%m-%d-%Y",
    "%d.%m.%y",
    "%d %b %Y",
    "%d-%b-%y",
    "%A, %B %d, %Y",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%Y-%m",
    "%b %Y",
    "%b-%Y",
    "%m/%Y",
    "%m.%Y",
    "%Y%m%d",
    "%d%b%Y:%H:%M:%S",
    "%d/%b/%Y:%H:%M:%S +0000",
    "%a %b %d %H:%M:%S UTC %Y",
    "%Y年%m月%d日",
    "%b-%y",
    "%d.%m.%Y %H.%M",
    "%b. %d, %Y %I %p",
    "%Y-%m-%d %H:%M:%S,%f",
]


@pytest.mark.parametrize("format", FORMATS)
def test_dates_and_their_parts_equal_those_of_pandas(format):
    seconds = np.random.default_rng(0).integers(-3 * 10**7, 3 * 10**9, 300)
    cells = pd.Series(pd.to_datetime(seconds, unit="s").strftime(format))
    truth, moments = pd.to_datetime(cells, format=format).dt, as_times(cells)
    assert np.round(moments * DAY).tolist() == truth.as_unit("s").astype("int64").tolist()
    for part in ("month", "day", "weekday"):
        assert (
            part_of(moments, part).tolist() == getattr(truth, part.replace("weekday", "day_of_week")).tolist()
        )
    np.testing.assert_allclose(part_of(moments, "hour"), truth.hour + truth.minute / 60 + truth.second / 3600)


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2024-03-01 00:30:00-03:30", "2024-03-01 04:00"),
        ("2024-03-01T00:30:00.5+0100", "2024-02-29 23:30:00.5"),
        ("March 1st, 2024", "2024-03-01"),
        ("1 Sept 2024", "2024-09-01"),
        ("01.02.2024", "2024-02-01"),
        ("3. März 2024", "2024-03-03"),
        ("14 de enero de 2022", "2022-01-14"),
        ("2018Q3", "2018-07-01"),
        ("Q2 2018", "2018-04-01"),
        ("FY19 Q4", "2019-10-01"),
        ("2018m11", "2018-11-01"),
        ("2024-W05", "2024-01-29"),
        ("12:15 AM", "1970-01-01 00:15"),
    ],
)
def test_other_spellings(cell, moment):
    assert as_times(pd.Series([cell]))[0] * DAY == pytest.approx(pd.Timestamp(moment).timestamp(), abs=1e-3)


@pytest.mark.parametrize(
    "cell",
    ["2023-02-29", "31/04/2024", "0001-01-01", "1.2.10", "10-20", "May", "2024", "Room 12", "1:2", "55:46"],
)
def test_what_is_no_date(cell):
    assert np.isnan(Dates.of(pd.Series([cell])).values(Calendar())).all()


def test_an_order_in_time_is_never_guessed():
    with pytest.raises(InputError, match="'01/02/2024' could have the day or the month first"):
        as_times(pd.Series(["01/02/2024", "02/01/2024"]))


def test_a_short_year_may_come_first():
    days = pd.date_range("2022-01-01", "2024-12-31", freq="3D")
    assert (as_times(pd.Series(days.strftime("%y-%m-%d"))) == as_times(pd.Series(days))).all()
