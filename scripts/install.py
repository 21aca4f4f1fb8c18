"""Install the pinned versions into an environment, which is made if it is missing: `install.py FOLDER`."""

import fcntl
import subprocess
import sys
import venv
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def requirements() -> list[str]:
    """All of pyproject.toml's, with the build of XGBoost that leaves out CUDA's libraries where
    there is one.
    """
    import tomllib  # after the check of Python's version

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    listed = [*project["dependencies"], *chain(*project["optional-dependencies"].values())]
    return listed if sys.platform == "darwin" else [each.replace("xgboost", "xgboost-cpu") for each in listed]


def install(environment: Path) -> None:
    environment.mkdir(exist_ok=True)
    with (environment / ".metablend-lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # a second make waits for the first
        python = environment / "bin" / "python"
        if not (environment / "bin" / "pip").exists():
            venv.create(environment, with_pip=True, symlinks=True)
        print(f"Installing the pinned versions into {environment.name}. It takes a few minutes.", flush=True)
        pip = [python, "-m", "pip", "install", "--quiet", "--constraint", "constraints.txt"]
        for arguments in (requirements(), ["--no-deps", "--editable", ".", "HEBO"]):
            if subprocess.run([*pip, *arguments], cwd=ROOT).returncode:
                sys.exit("pip failed, as it says above. Run make again to go on.")
        (environment / ".metablend-ready").touch()


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("metablend needs Python 3.11 or later. Name one with `make PYTHON=python3.11`.")
    install(Path(sys.argv[1]).resolve())
