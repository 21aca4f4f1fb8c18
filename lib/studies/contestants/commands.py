"""What `make enter`, `make withdraw` and `make plan` run."""

import argparse
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from lib.llm import BudgetReached, RepliesAwaited, ServerError, key_problem
from lib.studies import make
from lib.studies import notebook as notebooks
from lib.studies.benchmark import methods, results
from lib.studies.contestants import entering, plan
from lib.studies.contestants.settings import Contestant, read_contestant
from lib.studies.run import ROOT, Run, open_run

HEADLINE = ("Random-Hyperopt", methods.CONTEXT_RANDOM, methods.TUNED_PORTFOLIO, methods.REFERENCE)


def enter(contestant: Contestant, base: Run) -> None:
    entering.check(contestant, base)
    if contestant.llm and (problem := key_problem(contestant.llm)):
        print(f"{problem} Only stored replies can be used.")
    if contestant.llm and contestant.llm.get("backend") == "vllm":
        subprocess.run(["make", "--no-print-directory", "vllm"], cwd=ROOT, check=True)
    make.update(base.folders, make.with_needs(entering.notebooks_needed(contestant, base)))
    run = entering.enter(contestant, base)
    print(*outcome(contestant, run), sep="\n")
    redraw(run)
    print(f"Its rows are in {shown(entering.tables_of(run))}.")
    print(f"The figures, the tables and the verdicts (claims.csv) are in {shown(run.outputs / 'figures')}.")


def outcome(contestant: Contestant, run: Run) -> Iterator[str]:
    if not contestant.modes:
        return
    scores = results.by_contestant(results.gather(run))[contestant.name]
    own = results.at_equal_budget(scores[scores["model"].notna()])
    for method, rows in own.groupby("method", sort=False):
        scored = rows[rows["status"] == "scored"]
        counts = f"{len(scored)} of {len(rows)} blends scored, on {scored['task'].nunique()} tasks"
        means = results.over_tasks(scored, results.RELATIVE_LOSS)["mean"] if len(scored) else ()
        yield f"{method}: {''.join(f'relative loss {mean:.4f}, ' for mean in means)}{counts}."
    yield results.in_words(scores, HEADLINE)


def withdraw(contestant: Contestant, base: Run) -> None:
    entering.withdraw(run := entering.run_of(contestant, base))
    redraw(run)
    print(f"{contestant.name}'s rows are removed from {shown(run.outputs)}. Its replies are kept.")


def redraw(run: Run) -> None:
    print("Redrawing the figures.", flush=True)
    parameters = ROOT / "params" / run.profile / f"{make.FIGURES}.yaml"
    folders = {"OUTPUT_DIR": run.outputs, "DATA_DIR": run.data, "BASE_DIR": run.base or ""}
    command = [sys.executable, "-m", "lib.studies.execute", make.FIGURES, str(parameters)]
    environment = os.environ | {name: str(path) for name, path in folders.items()}
    # What it prints is about the other experiments' figures, and stays in the executed notebook.
    subprocess.run(command, cwd=ROOT, env=environment, stdout=subprocess.DEVNULL, check=True)


def shown(path: Path) -> Path:
    return path.relative_to(ROOT) if path.is_relative_to(ROOT) else path


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["enter", "withdraw", "plan"])
    parser.add_argument("--contestant", default="", help="its YAML file")
    parser.add_argument("--profile", default="quick")
    given = parser.parse_args(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    base = open_run("contestants", given.profile)
    try:
        if given.command == "plan":
            contestant = read_contestant(Path(given.contestant)) if given.contestant else None
            lines = (
                plan.for_contestant(contestant, base)
                if contestant
                else plan.for_profile(base, notebooks.names())
            )
            print(*lines, sep="\n")
        elif given.contestant:
            {"enter": enter, "withdraw": withdraw}[given.command](
                read_contestant(Path(given.contestant)), base
            )
        else:
            sys.exit(
                "Name a file with CONTESTANT=, such as examples/fixed_list.yaml. See docs/contestants.md."
            )
    except (ValueError, OSError, RepliesAwaited, BudgetReached, ServerError, make.Stopped) as error:
        sys.exit(str(error))
    except subprocess.CalledProcessError as error:  # it has said why
        sys.exit(error.returncode)
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command goes on from here.")


if __name__ == "__main__":
    main()
