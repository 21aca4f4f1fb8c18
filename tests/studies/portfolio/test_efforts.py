import json

import pytest
import yaml

from lib.automl import proposals
from lib.ensemble.space import Space, distinct
from lib.proposers import efforts, portfolio
from lib.studies.portfolio.efforts import harder_tasks, learn
from lib.studies.run import ROOT
from tests.automl.fixtures import prepared_of
from tests.problems import table

PARAMETERS = yaml.safe_load((ROOT / "params/efforts.yaml").read_text())


def test_the_shipped_lists_were_learned_on_the_named_tables_and_none_of_tabarenas():
    names = {*PARAMETERS["tasks"], *(task.name for task in harder_tasks())}
    assert {support.name for support in efforts.shipped_supports()} == {f"open_{name}" for name in names}
    assert not names & {"diamonds", "Caravan", "mlc_churn", "concrete"}


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
@pytest.mark.parametrize("most_small_rows", [0, 2000])
def test_the_fast_list_is_valid_advice_and_more_follows_it(kind, most_small_rows, monkeypatch):
    monkeypatch.setattr(portfolio, "MOST_SMALL_ROWS", most_small_rows)
    listed = proposals.from_portfolio(prepared_of(table(kind)))
    assert proposals.from_user(listed.as_reply()).configs == listed.configs
    assert len(listed.configs) == efforts.FAST and len(distinct(listed.later)) >= 10
    assert all(Space.named("full").snap(each.family, each.values) == (each, 0) for each in listed.later)


def test_on_many_rows_realmlp_replaces_skmlp_and_many_classes_bound_the_costly_models(monkeypatch):
    monkeypatch.setattr(efforts, "MANY_ROWS", 10)
    problem = prepared_of(table("multiclass")).problem
    listed = efforts.listed(problem)
    assert efforts.NETWORK in listed and "skmlp" not in {each.family for each in listed}
    assert max(each.values.get("max_depth", 0) for each in efforts.suited(efforts.COSTLY, problem)) == 4


def test_the_prompt_explains_every_recipe_and_a_row_of_the_tuned_space_is_still_read():
    prompt = proposals.prompt(prepared_of(table("binary")), zero_shot=True)
    assert "four families" not in prompt and "`generated_wide`" in prompt and "## kernel" in prompt
    saved = '{"models":[["lgbm","gbdt_0",10,"native",1,"false",0.12,255,5,1500,16,30,1,0.8]]}'
    [config] = proposals.from_user(saved).configs
    assert (config.recipe, config.values["learning_rate"], config.values["num_leaves"]) == (
        "native",
        0.12,
        16,
    )


@pytest.mark.slow
def test_a_small_learning_writes_a_file_of_the_shipped_form(run, tmp_path, monkeypatch):
    monkeypatch.setattr(portfolio, "MOST_SMALL_ROWS", 780)  # which the first two stay under
    smaller = {"tasks": ["OJ", "BEPS", "gpa2", "Computers"], "max_rows": 1600, "length": 4}
    smaller |= {"candidates": {"lgbm": 2, "linear": 2}, "written": [["forest", "compact", 0.3, 5, 40]]}
    choices = learn(run, PARAMETERS | smaller, tmp_path / "efforts.json", [])
    built = json.loads((tmp_path / "efforts.json").read_text())
    assert built.keys() == json.loads(efforts.FILE.read_text()).keys()
    assert len({*built["lists"]["large"]}) == len(built["supports"]) == 4
    assert (choices["relative_loss"] < 1.01).all()
