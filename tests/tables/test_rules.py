"""Seeded properties of the reading rules in docs/input.md."""

import csv
import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from lib.tables.errors import InputError

EUROPEAN = str.maketrans(",.", ".,")
# For each kind of column, its plain form and then other ways to write the same values.
FORMS = {
    "amount": ["{:.2f}".format, "{:,.2f}".format, "${:,.2f}".format, "{:.2f} EUR".format, "{:.7e}".format],
    "count": [str, "{:,}".format, "{}.0".format, lambda n: f"{n / 1000:g}K" if n >= 1000 else str(n)],
    "share": [lambda n: f"{n / 1000:g}", lambda n: f"{n / 10:g}%"],
    "seconds": [
        str,
        lambda n: str(pd.Timedelta(n, "s")),
        lambda n: f"{n // 3600}:{n // 60 % 60:02}:{n % 60:02}".removeprefix("0:"),
        lambda n: f"{n // 3600}h {n // 60 % 60}m {n % 60}s",
    ],
    "day": [
        form.format for form in ("{:%Y-%m-%d}", "{:%d/%m/%Y}", "{:%m/%d/%y}", "{:%d%b%Y}", "{:%B %d, %Y}")
    ],
    "word": [str, " {} ".format],
}
SPOILERS = [
    "45,00",
    "1.5",
    "1.2.3",
    "oops",
    "007",
    "12%",
    "3 kg",
    "31/12/2021",
    "12/31/2021",
    "99:99",
    "1e99",
    "NA",
]


def table(seed, plain=False, rows=60):
    """The separator and the rows of one seed's table, with the header first."""
    rng, choice = np.random.default_rng(seed), np.random.default_rng([seed, 1])
    values = {
        "amount": (rng.integers(-(10**5), 10**6, rows) / 100).tolist(),
        "count": rng.integers(0, 90_000, rows).tolist(),
        "share": rng.integers(0, 1000, rows).tolist(),
        "seconds": rng.integers(60, 9000, rows).tolist(),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1500, rows), "D"),
        "word": rng.choice(["NA", "north", "a, b", "01"], rows).tolist(),
    }
    separator, european = (
        (",", False) if plain else (choice.choice([",", ";", "\t", "|"]), choice.random() < 0.4)
    )
    columns = []
    for name, forms in FORMS.items():
        cells = map(forms[0 if plain else choice.integers(len(forms))], values[name])
        numeric = european and name not in ("day", "word")
        columns.append([name, *(cell.translate(EUROPEAN) if numeric else cell for cell in cells)])
    return separator, [list(row) for row in zip(*columns, strict=True)]


def text(separator, rows):
    csv.writer(file := io.StringIO(), delimiter=separator).writerows(rows)
    return file.getvalue()


@pytest.mark.parametrize("seed", range(25))
def test_a_table_in_any_form_reads_as_its_plain_form(fit, predict, seed):
    plain, written = text(*table(seed, plain=True)), text(*table(seed))
    expected = fit(plain)[1]
    schema, matrix = fit(written)
    np.testing.assert_allclose(matrix, expected, rtol=1e-6)
    np.testing.assert_allclose(predict(schema, plain), expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(25))
def test_spoiling_one_cell_changes_no_other(fit, predict, seed):
    rng, (separator, rows) = np.random.default_rng(seed), table(seed)
    schema, expected = fit(text(separator, rows))
    for column in range(len(FORMS) - 1):
        row, spoiled = int(rng.integers(len(expected))), [list(each) for each in rows]
        spoiled[row + 1][column] = rng.choice(SPOILERS)
        refitted, matrix = fit(text(separator, spoiled))
        matrix[:, 4] += (
            refitted.features[4].origin - schema.features[4].origin
        )  # the day that dates count from
        width = expected.shape[1]
        assert refitted.sources[: width - 1] == schema.sources[: width - 1]
        for found in (matrix[:, [*range(width - 1), -1]], predict(schema, text(separator, spoiled))):
            np.testing.assert_allclose(np.delete(found, row, 0), np.delete(expected, row, 0), rtol=1e-6)


@pytest.mark.parametrize("seed", range(25))
def test_a_row_reads_alike_alone_and_in_any_file(fit, predict, seed):
    rng, (separator, (header, *rows)) = np.random.default_rng(seed), table(seed)
    schema, expected = fit(text(separator, [header, *rows]))
    for row in rng.integers(len(rows), size=3):
        np.testing.assert_array_equal(predict(schema, text(separator, [header, rows[row]])), expected[[row]])
        odd = rng.choice(SPOILERS, len(header)).tolist()
        with suppress(InputError):  # so short a file may leave its way of writing in doubt
            found = predict(schema, text(separator, [header, rows[row], odd]))
            assert found.shape == (2, expected.shape[1])
            np.testing.assert_array_equal(found[0], expected[row])
