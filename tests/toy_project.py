"""A copy of the project whose notebooks are toys, and the three ways to run them."""

import json
import os
import shutil
import subprocess
import sys

import nbformat
import yaml

from lib.studies.notebook import ROOT

RIDGE, ASK, BLEND, FIGURES = "01_ridge_theory", "05_llm_prompting", "06_blending", "14_figures"
DECLARATION = 'profile: str = "quick"\nseeds: int = 2\nrate: float = 0.5'
CELLS = {
    RIDGE: ['from lib import toy\nrun.watch(run.data / "toy")\nrun.save_table("errors", pd.DataFrame([1]))'],
    ASK: [
        'run.watch(template := run.data.parent / "template.md")',
        'asked = pd.DataFrame({"seed": range(run.parameters["seeds"]), "text": template.read_text()})',
        'run.save_table("proposals", asked)',
        'run.save_table("counts", asked.count().to_frame())',
    ],
    BLEND: [f'run.save_table("scores", run.table("{ASK}/proposals"))', 'run.has_table("14_figures/shown")'],
    FIGURES: [f'print(len(run.table("{BLEND}/scores")), run.has_table("{RIDGE}/errors"))'],
}
IN_IPYTHON = """
import json, sys
from IPython import InteractiveShell
shell = InteractiveShell.instance(colors="nocolor", xmode="Minimal")
for cell in json.load(sys.stdin):
    shell.run_cell(cell, store_history=True)
"""


def opening(name):
    return f'import pandas as pd\nfrom lib.studies.run import start\nrun = start("{name}", globals())'


class Project:
    def __init__(self, root):
        self.root = root
        for name in ("lib", "make", "scripts"):
            shutil.copytree(ROOT / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("Makefile", "pyproject.toml", "constraints.txt"):
            shutil.copy(ROOT / name, root)
        self.write("lib/toy.py", "VERSION = 1\n")
        self.write("template.md", "Choose.")
        for name, cells in CELLS.items():
            self.write_notebook(name, [DECLARATION, opening(name), *cells])
            for profile, seeds in (("quick", 2), ("full", 3)):
                values = {"profile": profile, "seeds": seeds, "rate": 0.5}
                self.write(f"params/{profile}/{name}.yaml", yaml.safe_dump(values))

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def write_notebook(self, name, cells):
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        notebook.cells[0].metadata.tags = ["parameters"]
        self.write(f"notebooks/{name}.ipynb", nbformat.writes(notebook))

    def call(self, *command, stdin=None):
        """All that it printed."""
        path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"  # noqa: PTH120
        environment = {"PATH": path, "PYTHONPATH": str(self.root), "HOME": str(self.root)}
        options = dict(stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, input=stdin)
        return subprocess.run(command, cwd=self.root, env=environment, **options).stdout

    def make(self, *arguments):
        return self.call("make", f"ENV={sys.prefix}", f"--old-file={sys.prefix}/.metablend-ready", *arguments)

    def ran(self, *arguments):
        """The numbers of the notebooks that make ran."""
        said = self.make(*arguments)
        assert "***" not in said, said
        return [line[3:5] for line in said.splitlines() if line.startswith("== ")]

    def papermill(self, name, *options):
        return self.call("papermill", f"notebooks/{name}.ipynb", "executed.ipynb", *options)

    def lab(self, *cells):
        """Run cells one by one, and go on after an error, as a reader in JupyterLab can."""
        return self.call(sys.executable, "-c", IN_IPYTHON, stdin=json.dumps(cells))

    def run_all(self, name, declaration=DECLARATION):
        return self.lab(declaration, opening(name), *CELLS[name])

    def tables(self, profile="quick"):
        return {file: file.read_bytes() for file in self.root.glob(f"outputs/{profile}/tables/*/*")}
