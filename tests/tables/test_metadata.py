import json

import pandas as pd
import pytest

from lib.tables.metadata import describe, leaves, render

FEATURES = pd.DataFrame(
    {"age": [1, 5, 3, None], "size": [0, 2, 2, 2], "city": ["Oslo", "Rome", None, "Oslo"]}
)
TARGET = pd.Series([1.0, 2.0, 4.0, 9.0], name="price")
METADATA = describe(FEATURES, TARGET, "regression", "rmse")


def test_a_small_table_is_described_as_worked_out_beforehand():
    fields = dict(leaves(METADATA))
    assert fields["features.numerical_range_avg"] == 3
    assert fields["features.unique_values_per_categorical.max"] == 3  # missing is a level
    assert fields["missing_data.data_density"] == 0.83
    assert fields["target_values.target_skewness"] == round(22.5 / 9.5**1.5 * 12**0.5 / 2, 3)
    assert fields["target_values.target_kurtosis"] == round(180.5 / 9.5**2 - 3, 3)


@pytest.mark.parametrize("form", ["markdown", "json", "compact_json"])
def test_each_format_has_every_value_and_no_name_or_level(form):
    text = render(METADATA, form).lower()
    assert all(str(value).lower() in text for _, value in leaves(METADATA))
    assert not any(word in text for word in ("city", "oslo", "price"))


def test_json_reads_back_and_an_unknown_format_is_named():
    assert json.loads(render(METADATA, "json")) == METADATA
    with pytest.raises(ValueError, match="no metadata format 'yaml'"):
        render(METADATA, "yaml")
