import pytest

from lib.tables.reading import read_file, read_table
from lib.tables.schema import Schema


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def read(save):
    """The frame that Python's users get."""

    def read(content, *as_written, name="table.csv", **options):
        return read_table(save(content, name), as_written, **options)

    return read


@pytest.fixture
def fit(save):
    """A file's schema and matrix, as the command makes them."""

    def fit(content, **options):
        file = read_file(save(content), **options)
        schema = Schema.of(file.frame, file.dialect)
        return schema, schema.encode(file.frame, None, file.dialect)

    return fit


@pytest.fixture
def predict(save):
    """The matrix of a file to predict, as the command makes it."""

    def predict(schema, content, notes=None, **options):
        file = read_file(save(content), schema=schema, **options)
        if notes is not None:
            notes += file.notes
        return schema.encode(file.frame, notes, file.dialect)

    return predict
