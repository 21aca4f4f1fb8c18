import pytest

from tests.llm.stand_in import serving


@pytest.fixture
def server():
    with serving() as server:
        yield server
