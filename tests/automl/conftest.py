import pytest

from lib import cli
from lib.automl import proposals
from tests.automl.fixtures import CHEAP


@pytest.fixture(autouse=True)
def cheap_portfolio(monkeypatch, request):
    if request.node.get_closest_marker("shipped_portfolio"):
        return
    monkeypatch.setattr(proposals, "listed", lambda problem: [CHEAP["lgbm"]])


@pytest.fixture
def metablend(tmp_path, monkeypatch, capsys):
    """Run the command in an empty folder. Returns all that it printed, having checked its status."""
    monkeypatch.chdir(tmp_path)

    def metablend(line, *more, status=0):
        try:
            found = cli.run(cli.parse([*line.split(), *more]))
        except SystemExit as exit:
            found = exit.code
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed.out + printed.err

    return metablend
