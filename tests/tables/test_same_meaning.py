"""A column means the same in training and in prediction, in a file and in a frame."""

import numpy as np
import pandas as pd
import pytest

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
def test_a_row_alone_means_what_it_meant_in_training(read, training):
    header, *rows = training.splitlines(keepends=True)
    frame = read(training)
    schema = Schema.from_json(Schema.of(frame).to_json())
    expected = schema.encode(frame)
    assert not np.isnan(expected).any()
    np.testing.assert_array_equal(
        [schema.encode(read(header + row, schema=schema))[0] for row in rows], expected
    )


def test_a_file_to_predict_may_be_saved_unlike_the_training_file(read):
    schema = Schema.of(read("a;b\n1.200;1,5\n950;2,5\n"))
    assert schema.encode(read("b,a\n1.125,1200\n", schema=schema)).tolist() == [[1200, 1.125]]


def test_a_guessed_decimal_mark_is_said_and_can_be_overridden(read):
    guessed = read("a;b\n1,200;1\n950;2\n")
    assert guessed["a"].tolist() == [1.2, 950]
    assert "'1,200'" in Schema.of(guessed).notes[0]
    told = read("a;b\n1,200;1\n950;2\n", decimal=".")
    assert Schema.of(told).encode(told)[:, 0].tolist() == [1200, 950]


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
