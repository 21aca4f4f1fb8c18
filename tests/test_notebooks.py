"""The benchmark's notebooks in turn, through papermill, with the real 135M model."""

import json
import subprocess
import sys

import pytest

from lib.studies.run import ROOT

pytestmark = pytest.mark.slow
TASKS = ["OJ", "Chile"]


def test_the_benchmark_runs_from_tables_to_figures(run_notebook):
    run_notebook("03_kaggle_metadata", tasks=TASKS, max_rows=120, folds=2, cost_limit=0.1, blend_steps=5)
    run_notebook("04_context_blends", trials=8, batch=2, field_size=10)
    run_notebook("05_llm_prompting", tasks=["OJ"], seeds=1, supports=1)
    run_notebook("06_blending")
    run_notebook("07_baselines", rounds=[5, 10], efficiency_tasks=["OJ"])
    run_notebook("08_shuffle_robustness", tasks=["OJ"])
    run_notebook("09_portfolio", members=2)
    run = run_notebook("14_figures")

    proposals = run.table("05_llm_prompting/proposals")
    assert [len(json.loads(configs)) for configs in proposals["configs"]] == [10, 10]
    assert proposals["supports"].tolist() == ["[]", '["open_Chile"]']
    scores = run.table("06_blending/scores")
    assert set(scores["model"]) == {"HuggingFaceTB/SmolLM2-135M-Instruct"} and (scores["score"] > 0.7).all()
    assert run.table("07_baselines/scores")["method"].nunique() == 11
    assert run.table("08_shuffle_robustness/scores")["method"].tolist() == ["Shuffle 1", "Shuffle 2"]
    assert set(run.table("09_portfolio/scores")["method"]) == {"Portfolio-paper", "Portfolio-tuned"}
    published = {file.name for file in (run.outputs / "figures").iterdir()}
    assert {"figure_3_methods.png", "figure_4_efficiency.pdf", "table_1_methods.tex"} <= published
    assert {f"table_{number}" for number in range(1, 6)} <= {name[:7] for name in published}


@pytest.mark.parametrize(
    ("text", "message"),
    [("profile: empty\nseed: 3", "Unknown parameter 'seed'"), ("profile: empty", "make 03_kaggle_metadata")],
)
def test_a_mistake_stops_the_run_with_its_remedy(text, message, tmp_path, monkeypatch):
    monkeypatch.setenv("OUTPUT_DIR", str(tmp_path))
    (tmp_path / "mine.yaml").write_text(text)
    command = [sys.executable, "-m", "lib.studies.execute", "06_blending", tmp_path / "mine.yaml"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr
