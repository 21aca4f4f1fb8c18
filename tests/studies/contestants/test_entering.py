import json
import re
from collections import Counter
from dataclasses import replace

import pytest

from lib.ensemble import trainer as training
from lib.llm import RepliesAwaited
from lib.proposers import hebo
from lib.store import Store
from lib.studies import standings
from lib.studies.benchmark import figures, prompting, results, tables
from lib.studies.claims.page import all_verdicts
from lib.studies.contestants import commands, plan
from lib.studies.contestants.entering import enter, withdraw
from lib.studies.contestants.settings import read_contestant
from lib.studies.ridge.trials import draw_trials
from lib.studies.run import ROOT, MissingInput
from tests.llm.stand_in import completion, serving
from tests.problems import config, table

LIST = [{"family": "lgbm", "n_estimators": 20, "learning_rate": "2e-1", "min_data_in_leaf": 5}]
TASKS = ["abalone", "blueberry", "crab_age"]


def reply(trees, reasoning=""):
    """Ten models, which can be told from another reply's by their trees."""
    models = [config("lgbm", n_estimators=trees, max_depth=depth) for depth in range(1, 11)]
    rows = [{"family": "lgbm", **each.values} for each in models]
    return json.dumps({"reasoning": reasoning, "models": rows})


def replies_file(folder, trees, method="Zero-Shot"):
    lines = [dict(task=task, method=method, seed=0, reply=reply(count)) for task, count in trees.items()]
    (folder / "replies.jsonl").write_text("\r\n".join(map(json.dumps, lines)), "utf-8-sig")
    return "replies.jsonl"


def answer(folder, say):
    for prompt in folder.glob("prompts/*.txt"):
        (folder / "replies" / prompt.name).write_text(say(prompt.read_text()))


def rows_by_contestant(run):
    """The saved files of each contestant, and its lines in the summaries and verdicts."""
    scores = standings.scores(run)
    summaries = (results.paired_methods, results.coverage, tables.main_table, tables.full_table)
    found = [results.for_each(summary)(scores) for summary in summaries] + [all_verdicts(run)]
    return {
        name: [file.read_bytes() for file in sorted(run.outputs.glob(f"tables/contestants/{name}/*"))]
        + [
            each[each["model"] == name].dropna(axis=1, how="all").sort_index(axis=1).to_csv(index=False)
            for each in found
        ]
        for name in scores["model"].dropna().unique()
    }


def test_entering_and_withdrawing_changes_no_other_contestants_rows(base, contestant, tmp_path, monkeypatch):
    monkeypatch.setattr(hebo, "suggest", None)  # no search is run again
    shared = {file: file.read_bytes() for file in base.outputs.glob("tables/*/*.*")}
    with serving() as server:
        server.respond = lambda body: completion(reply({"one": 10, "two": 20}[body["model"]]), len(str(body)))

        def model(name, **settings):
            llm = {"backend": "server", "base_url": server.url, "model": name}
            return enter(contestant(name=name, llm=llm, seeds=1, **settings), base)

        model("one")
        alone = rows_by_contestant(base)
        two = model("two", tasks=TASKS[:2], supports=1)
    enter(contestant(name="list", configs=LIST), base)
    together = rows_by_contestant(base)
    assert together.keys() == {"one", "two", "list"} and together["one"] == alone["one"]
    for name, trees in (("one", 10), ("two", 20)):
        members = base.table(f"contestants/{name}/members").query("method != 'Context-Random'")
        assert {json.loads(values)["n_estimators"] for values in members["values"]} == {trees}
    verdicts = all_verdicts(base).set_index(["model", "claim", "case"])["count"]
    assert verdicts["one", "meta_informed_beats_search", "LGBM-Hyperopt"] == 3
    assert verdicts["list", "meta_informed_beats_search", "Fixed-List over LGBM-Hyperopt"] == 3
    legend = figures.differences(standings.scores(base)).legends[0]
    assert [text.get_text().split(",")[0] for text in legend.get_texts()] == ["list", "one", "two"]

    withdraw(two)
    del together["two"]
    assert rows_by_contestant(base) == together
    assert shared == {file: file.read_bytes() for file in shared}
    assert any(base.outputs.glob("replies/contestants/two/*/*"))


def test_replies_pasted_from_a_chat_window(base, contestant, tmp_path):
    llm, folder = {"backend": "batch", "model": "m", "folder": "chat"}, tmp_path / "chat"
    modes, ridge = ["Meta-Informed", "Names-Hidden"], {"ks": [0, 2], "support_sets": 2, "targets_per_set": 1}
    mine = contestant(llm=llm, modes=modes, seeds=1, shuffle_seeds=1, reasoning_characters=9, ridge=ridge)
    work = plan.of_contestant(mine, base, list(prompting.Benchmark.open(base).tasks.values()))
    with pytest.raises(RepliesAwaited, match="16"):
        enter(mine, base)
    prompts = [file.read_text() for file in folder.glob("prompts/*")]
    assert len(prompts) == work["prompts"] == 3 * (2 + 2) + 4
    hidden = [prompt for prompt in prompts if "# Task new" in prompt]
    assert len(hidden) == 3 and not any(re.search("|".join(TASKS), prompt) for prompt in hidden)

    answer(folder, lambda prompt: "1" if "ridge" in prompt else f"Here:\n```json\n{reply(10, 'Small.')}\n```")
    run = enter(mine, base)
    scores = run.table("contestants/mine/scores")
    informed = scores[scores["method"].isin(modes)]
    assert informed["status"].eq("scored").all() and informed.groupby("task")["loss"].nunique().eq(1).all()
    assert "mine: Meta-Informed on abalone, seed 0 -----\nSmall." in prompting.reasoning_text(base)
    trials = run.table("contestants/mine/trials").query("k == 2")
    published = draw_trials(20, 15, [2], [10.0**power for power in range(-4, 4)], 0).sets
    assert trials.query("model == 'mine'")["regret"].tolist() == pytest.approx(
        [each.regrets[0, 4] for each in published[:2]]
    )
    assert trials.groupby("method").size().eq(2).all()


def test_a_swap_scores_each_reply_once_on_another_table(base, contestant, tmp_path):
    trees = dict(zip(TASKS, (10, 20, 30), strict=True))
    members = enter(contestant(replies=replies_file(tmp_path, trees)), base).table("contestants/mine/members")
    members["trees"] = [json.loads(values)["n_estimators"] for values in members["values"]]
    own, swapped = (
        members[members["method"] == name].groupby("task")["trees"].max()
        for name in ("Zero-Shot", "Swapped-Zero-Shot")
    )
    assert own.to_dict() == trees and sorted(swapped) == [10, 20, 30] and (own != swapped).all()


def test_a_further_line_is_a_further_draw_and_a_short_cell_is_counted(base, contestant, tmp_path):
    said = [("abalone", "No."), ("abalone", reply(10)), ("blueberry", "No.")]
    lines = [json.dumps(dict(task=task, method="Zero-Shot", seed=0, reply=text)) for task, text in said]
    (tmp_path / "r.jsonl").write_text("\n".join(lines))
    run = enter(mine := contestant(replies="r.jsonl", controls=False), base)
    proposals = run.table("contestants/mine/proposals")
    assert proposals[["status", "draws"]].to_numpy().tolist() == [["proposed", 2], ["failed", 1]]
    assert "1 of 2 blends scored" in next(commands.outcome(mine, run))


def test_a_contestant_with_no_valid_reply_breaks_no_summary(base, contestant, tmp_path):
    (tmp_path / "r.jsonl").write_text(
        json.dumps(dict(task="abalone", method="Zero-Shot", seed=0, reply="No."))
    )
    run = enter(mine := contestant(replies="r.jsonl"), base)
    assert "0 of 1 blends scored" in next(iter([*commands.outcome(mine, run)]))
    assert "mine" not in set(all_verdicts(base)["model"]) and rows_by_contestant(base).keys() == {"mine"}
    for draw in (figures.comparison, figures.differences, figures.efficiency):
        assert draw(standings.scores(base)).axes


def test_the_optuna_example_spends_its_budget_and_repeats(base):
    pytest.importorskip("optuna")
    example = read_contestant(ROOT / "examples/optuna_tpe.yaml")
    first, again = (
        enter(example, replace(base, store=store)).table("contestants/optuna-tpe/members")
        for store in (base.store, Store())
    )
    assert first.groupby("task").size().tolist() == [10] * 3 and first["values"].nunique() > 20
    assert first.equals(again)


def test_a_proposer_is_stopped_at_its_budget_and_rerun_once_edited(base, contestant, tmp_path):
    source = "from lib.ensemble.space import Config\n"
    source += (
        "def f(space, metadata, seed):\n    return lambda trials: [Config('lgbm', {'n_estimators': N})] * 7"
    )
    for trees in (3, 4):
        (tmp_path / "p.py").write_text(source.replace("N}", f"{trees}}}"))
        members = enter(contestant(proposer="p.py:f", seeds=1), base).table("contestants/mine/members")
        assert Counter(members["values"]) == {f'{{"n_estimators": {trees}}}': 30}


def test_a_table_of_ones_own_gets_its_own_baselines(base, contestant, tmp_path, capsys):
    frame = table("regression", 90, seed=7).assign(secret=range(90))
    frame.loc[:9, "y"] = None
    frame.to_csv(tmp_path / "my prices.csv", sep=";", decimal=",", index=False)
    task = {"file": "my prices.csv", "target": "y", "drop": ["secret"]}
    before = sorted(base.outputs.rglob("*"))
    run = enter(contestant(configs=LIST, tasks=[task]), base)
    assert "cannot use tiny's baselines, since my_prices is a new task" in capsys.readouterr().out
    assert sorted(base.outputs.rglob("*")) == before
    [sizes] = run.table("03_kaggle_metadata/tasks").itertuples()
    assert (sizes.train_rows, sizes.numeric, sizes.categorical, sizes.metric) == (80, 2, 1, "rmse")
    scores = standings.scores(run).set_index("method")
    assert {"Context Blends", "Random-Hyperopt", "Context-Random", "Portfolio-tuned"} < set(scores.index)
    assert scores.loc["Fixed-List", "loss"] < frame["y"].std() / 2


def test_the_plan_counts_the_fits_and_names_what_is_missing(base, contestant, tmp_path, monkeypatch):
    fits, fit_fold = [], training.fit_fold
    monkeypatch.setattr(training, "fit_fold", lambda *job: fits.append(job) or fit_fold(*job))
    mine = contestant(configs=LIST)
    monkeypatch.setattr(plan.entering, "notebooks_needed", lambda *_: [])
    assert "up to 6 fits, and no prompt" in "".join(plan.for_contestant(mine, base)) and not fits
    enter(mine, replace(base, store=Store()))
    assert len(fits) == 6 and "mine is up to date." in plan.for_contestant(mine, base)

    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    hosted, bare = contestant(llm={"model": "openai:gpt-5"}), replace(base, data=tmp_path / "none")
    said = "\n".join(plan.for_contestant(hosted, bare))
    assert "18 prompts" in said and "OPENAI_API_KEY" in said and "no files for abalone" in said
    with pytest.raises(MissingInput, match="make kaggle-data"):
        enter(hosted, bare)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (dict(), "exactly one of"),
        (dict(configs=LIST, replies="r.jsonl"), "exactly one of"),
        (dict(configs=LIST, name="../up"), "name: String should match"),
        (dict(configs=LIST, name="SmolLM2-135M-Instruct"), "Choose another `name`"),
        (dict(configs=LIST, temperature=0.5), "`temperature` does nothing"),
        (dict(configs=LIST, seed=1), "seed: Extra"),
        (dict(configs=[{"family": "lgbm", "learning_rat": 1}]), "no hyperparameter 'learning_rat'"),
        (dict(configs=[{"n_estimators": 1}]), "no family None"),
        (dict(configs=LIST, tasks=["Abalone"]), "no task 'Abalone'"),
        (dict(configs=LIST, tasks=[{"file": "a.csv"}]), "needs `file` and `target`"),
        (dict(configs=LIST, benchmark={"fold": 3}), "Did you mean 'folds'"),
        (dict(llm={"modle": "m"}), "Bad settings for a language model"),
        (dict(replies="r.jsonl"), "Line 2 of .* seed: Field required"),
    ],
)
def test_a_faulty_file_is_refused_before_anything_is_written(settings, message, base, contestant, tmp_path):
    (tmp_path / "r.jsonl").write_text('\n{"task": "abalone", "method": "Zero-Shot", "reply": ""}')
    with pytest.raises(ValueError, match=message):
        enter(contestant(**settings), base)
    assert not (base.outputs / "tables/contestants").exists()


@pytest.mark.parametrize(
    "file", [*ROOT.glob("examples/*.yaml"), *ROOT.glob("contestants/*.yaml")], ids=lambda file: file.name
)
def test_the_shipped_files_are_valid(file):
    assert read_contestant(file).kind in file.read_text()


def test_entering_anew_leaves_no_table_of_the_earlier_entry(base, contestant, tmp_path):
    enter(contestant(replies=replies_file(tmp_path, {"abalone": 10})), base)
    enter(contestant(configs=LIST), base)
    assert {file.stem for file in base.outputs.glob("tables/contestants/mine/*")} == {
        "members",
        "scores",
        "run",
    }
