"""The tables of notebooks 03 to 07, for a few small models on two made-up competitions."""

from dataclasses import replace

from lib.ensemble.space import Config
from lib.studies import suites
from lib.studies.benchmark.protocol import Benchmark
from lib.studies.benchmark.scoring import Entrant, score_all

TASKS = suites.select("kaggle", ["attrition", "concrete_strength"])
WEAK, FAIR, GOOD = (Config("lgbm", {"n_estimators": trees, "min_data_in_leaf": 5}) for trees in (2, 5, 12))
HUGE = Config("lgbm", {"n_estimators": 10**8})


def run_benchmark(run, protocol):
    """Eight blends, five files: two of each task are GOOD alone, and on attrition FAIR adds nothing."""
    names = [task.name for task in TASKS]
    benchmark = Benchmark(replace(run, notebook="03_kaggle_metadata"), protocol, names)
    benchmark.save()
    yardstick = {"loss": 1, "field": [1], "reference": "reference"}
    yardsticks = {name: yardstick | {"split": benchmark.split(name).fingerprint} for name in names}
    replace(run, notebook="04_context_blends").save_json("yardsticks", yardsticks)
    notebooks = {
        "04_context_blends": [{"method": "Context Blends", "configs": [HUGE, GOOD, GOOD]}],
        "06_blending": [{"method": "Zero-Shot", "seed": seed, "configs": [GOOD, HUGE]} for seed in (0, 1)]
        + [{"method": "Zero-Shot", "seed": 2}],
        "07_baselines": [{"method": "LGBM-Hyperopt", "configs": [WEAK, FAIR, GOOD], "rounds": [1, 2]}],
    }
    for notebook, entrants in notebooks.items():
        benchmark.run = replace(run, notebook=notebook)
        score_all(benchmark, [Entrant(name, **entrant) for name in names for entrant in entrants])


def files(run):
    return sorted((run.outputs / "submissions").rglob("*.csv"))
