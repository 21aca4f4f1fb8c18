"""The oracle's speed, the tokens that shared prefixes save, and the baselines' regret."""

import time
from collections.abc import Iterable

from benchmarks.report import Report
from lib.llm.checkpoint import Checkpoint
from lib.studies.execute import read_parameters
from lib.studies.ridge import learners, regrets
from lib.studies.ridge.asking import Decoding, first_requests
from lib.studies.ridge.tasks import PAPER_GRID, draw_tasks, oracle_errors
from lib.studies.ridge.trials import draw_trials
from lib.studies.run import ROOT

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"  # one token a digit, as in Qwen2.5
VLLM_BLOCK = 16  # vLLM reuses whole blocks of this many tokens


def tasks_a_second() -> float:
    tasks, started = draw_tasks(50_000, seed=0), time.perf_counter()
    oracle_errors(tasks, PAPER_GRID)
    return len(tasks) / (time.perf_counter() - started)


def tokens_processed(prompts: Iterable[list[int]], block: int) -> int:
    """What a prefix cache of whole blocks leaves to process. A prompt's last token is always processed."""
    known: dict = {}
    total = 0
    for prompt in prompts:
        node, reused = known, 0
        for start in range(0, len(prompt) - block, block):
            tokens = tuple(prompt[start : start + block])
            reused += block * (tokens in node)
            node = node.setdefault(tokens, {})
        total += len(prompt) - reused
    return total


def count_tokens(report: Report) -> None:
    paper, checkpoint = read_parameters(ROOT / "params/paper/02_qwen_sweep.yaml"), Checkpoint(TOKENIZER)
    trials = draw_trials(*(paper[name] for name in ("support_sets", "targets_per_set", "ks", "grid", "seed")))
    decoding = Decoding(paper["temperatures"], paper["max_tokens"], paper["max_draws"], paper["chat"])
    fresh = longest = exact = in_blocks = 0
    for support in trials.sets:
        prompts = [
            checkpoint.prompt(request) for request in first_requests(support, trials, decoding).values()
        ]
        fresh += sum(map(len, prompts))
        longest = max(longest, *map(len, prompts))
        exact += tokens_processed(prompts, 1)
        in_blocks += tokens_processed(prompts, VLLM_BLOCK)
    print(f"        prompt tokens: {fresh:,} fresh, {exact:,} with reuse, {in_blocks:,} with reuse in blocks")
    report.at_least("fewer prompt tokens than fresh prompts", fresh / exact, 40, "x")
    report.at_least(f"the same, in blocks of {VLLM_BLOCK}", fresh / in_blocks, 40, "x")
    report.at_most("longest prompt and its reply", longest + decoding.max_tokens, 8192, " tokens")


def main() -> None:
    report = Report("The ridge experiment")
    report.at_least("oracle, d = 2, 8 penalties", tasks_a_second(), 15_000, " tasks/s")
    count_tokens(report)
    trials = draw_trials(support_sets=200, targets_per_set=100, ks=[100], grid=PAPER_GRID, seed=0)
    summary = regrets.by_k(regrets.combine(learners.baselines(trials))).set_index("label")
    for label, row in summary.iterrows():
        print(f"        {label}, k = 100: regret {row['mean']:.5f} ({row['low']:.5f} to {row['high']:.5f})")
    report.at_most(
        "the Gaussian process's regret at k = 100", summary.loc["Gaussian process", "mean"], 0.0008
    )
    report.finish()


if __name__ == "__main__":
    main()
