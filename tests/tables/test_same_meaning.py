"""A column means the same in training and in prediction, in a file and in a frame."""

import numpy as np
import pandas as pd
import pytest

from lib.tables.errors import InputError
from lib.tables.schema import Schema


@pytest.mark.parametrize(
    "training",
    [
        'code,n,day\nA1,950,31/01/2024\n01,"1,200",01/02/2024\n1,"1,200.5",02/03/2024\n1.10,7,02/03/2024\n',
        "code;n;day\nA1;950;31.01.2024\n01;1.200;01.02.2024\n1;1,5;02.03.2024\n1.10;1,200;02.03.2024\n",
        "code;n;day\nA1;950;1/31/24\n01;1.200;1/2/24\n1;1.5;2/3/24\n1.10;1.250;2/3/24\n",
        'code,n,m\n"1,2",950,0.25\n01,1.200,0.5\n1,"1,5",1.125\n1.10,"1,200",0.75\n',
    ],
)
def test_a_row_alone_means_what_it_meant_in_training(fit, predict, training):
    header, *rows = training.splitlines(keepends=True)
    schema, expected = fit(training)
    schema = Schema.from_json(schema.to_json())
    assert not np.isnan(expected).any()
    np.testing.assert_array_equal([predict(schema, header + row)[0] for row in rows], expected)


def test_a_file_to_predict_may_be_saved_unlike_the_training_file(fit, predict):
    schema, _ = fit("a;b\n1.200;1,5\n950;2,5\n")
    assert predict(schema, "b,a\n1.125,1200\n").tolist() == [[1200, 1.125]]
    assert predict(schema, "a;b\n2.500;1\n").tolist() == [[2500, 1]]


def test_a_guessed_decimal_separator_is_said_held_to_and_can_be_overridden(fit, predict):
    schema, matrix = fit("a;b\n1,250;1\n950;2\n")
    assert matrix[:, 0].tolist() == [1.25, 950]
    assert "In 'a', '1,250' is read as 1.25" in schema.notes[0]
    assert "--decimal '.'" in schema.notes[0]
    for written_otherwise in ("a;b\n1,250.5;1\n", "a,b\n125000,1\n"):
        with pytest.raises(InputError, match="Training guessed"):
            predict(schema, written_otherwise)
    assert fit("a;b\n1,250;1\n950;2\n", decimal=".")[1][:, 0].tolist() == [1250, 950]


def test_a_number_in_doubt_is_refused_with_the_option_that_settles_it(fit, predict):
    schema, _ = fit("a,b\n1200.5,1\n950.5,2\n")
    for content in ("a;b\n1,200;1\n", 'a,b\n"1,200",1\n"2,5",2\n'):
        with pytest.raises(InputError, match=r"'1,200' depends on the decimal separator.*--decimal"):
            predict(schema, content)
        assert predict(schema, content, decimal=",")[0, 0] == pytest.approx(1.2)


def test_only_plainly_numeric_columns_settle_the_decimal_separator(fit):
    rows = [f'"{n + 1},200","{n},{n + 1}{",7" * (n % 2)}"' for n in range(30)]
    assert fit("\n".join(["amount,tags", *rows]))[1][:2, 0].tolist() == [1200, 2200]


def test_read_tables_frame_needs_nothing_of_its_file(read, fit):
    content = "a;b;c\n1.200;1,5;1,250 kg\n950;2,5;2.000 kg\n"
    frame = read(content)
    for schema in (Schema.of(frame), fit(content)[0]):
        assert schema.encode(frame).tolist() == [[1200, 1.5, 1.25], [950, 2.5, 2000]]


def test_a_model_of_a_file_reads_the_frame_that_pandas_makes_of_it(read, tmp_path):
    frame = read(
        "code,flag,n,day\n01,TRUE,1.5,31/01/2024\n02,FALSE,,01/02/2024\n,,3,\n10,TRUE,4,02/03/2024\n"
    )
    schema, by_pandas = Schema.of(frame), pd.read_csv(tmp_path / "table.csv")
    np.testing.assert_array_equal(schema.encode(by_pandas), schema.encode(frame))


def test_a_level_that_pandas_has_blanked_is_named(read, tmp_path):
    schema, notes = Schema.of(read("country,n\nNA,1\nNO,2\n")), []
    schema.encode(pd.read_csv(tmp_path / "table.csv"), notes)
    assert "'NA' was a value of 'country' in training" in notes[0]
