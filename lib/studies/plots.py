"""The colour-blind-safe style of every figure, and how figures and tables are saved."""

import io
import textwrap
from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from IPython import display
from matplotlib.figure import Figure
from PIL import Image

from lib.store import atomic
from lib.studies.run import MissingInput, Run

PALETTE = sns.color_palette("colorblind")
MARKERS = "osD^vPX*<>"

Source = str | Callable[[Run], pd.DataFrame]  # a saved table's name, or a function that reads saved tables


def panels(rows: int = 1, columns: int = 1, size: tuple[float, float] = (4.6, 3.4), **options: Any) -> Any:
    """A figure in the house style, and a flat array of its axes. `size` is one panel's, in inches."""
    # A notebook stores each figure at this dpi. The opaque white ground keeps it legible in a dark theme.
    settings = {"text.parse_math": False, "figure.dpi": 80, "figure.facecolor": "white", "grid.color": "0.9"}
    sns.set_theme(style="whitegrid", palette=PALETTE, context="paper", rc=settings)
    figure, axes = plt.subplots(
        rows,
        columns,
        figsize=(size[0] * columns, size[1] * rows),
        layout="constrained",
        squeeze=False,
        **options,
    )
    return figure, axes.ravel()


def style(series: int) -> dict[str, Any]:
    """A series' colour and marker. The marker tells series apart where the colour does not."""
    return {"color": PALETTE[series % len(PALETTE)], "marker": MARKERS[series % len(MARKERS)]}


def grid(table: pd.DataFrame, value: str, rows: list[str], columns: str | list[str]) -> pd.DataFrame:
    """One value of a long table, laid out for reading. The saved table has its other columns."""
    return table.pivot_table([value], rows, columns, sort=False)


def publish_figure(run: Run, name: str, draw: Callable[..., Figure], *tables: Source) -> None:
    """Save and show `draw(*tables)` as PNG and PDF, with a line that says what produced it."""
    if (frames := _read(run, name, tables)) is None:
        return
    figure = draw(*frames)
    # Fix the layout and the legends, or saving moves a legend at the foot down over the signature.
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for legend in figure.legends:
        box = legend.get_bbox_to_anchor().transformed(figure.transFigure.inverted())
        legend.set_bbox_to_anchor(box.frozen(), figure.transFigure)
    signature = textwrap.fill(provenance(frames), int(figure.get_figwidth() * 18))
    figure.text(0, -0.01, signature, fontsize=7, color="0.35", va="top")
    with atomic(run.destination(f"figures/{name}.pdf")) as scratch:
        figure.savefig(scratch, bbox_inches="tight", metadata={"CreationDate": None})
    figure.savefig(drawn := io.BytesIO(), dpi=120, bbox_inches="tight")
    plt.close(figure)
    # A palette of 256 colours looks the same, at a third of the size.
    picture = Image.open(drawn).convert("RGB").quantize(method=Image.Quantize.MEDIANCUT)
    with atomic(run.destination(f"figures/{name}.png")) as scratch:
        picture.save(scratch, optimize=True)
        display.display(display.Image(scratch.read_bytes(), width=picture.width * 2 // 3))


def publish_table(
    run: Run, name: str, build: Callable[..., pd.DataFrame], *tables: Source
) -> pd.DataFrame | None:
    """Save `build(*tables)` beside the figures, as CSV and LaTeX, and return it."""
    if (frames := _read(run, name, tables)) is None:
        return None
    table = build(*frames)
    with atomic(run.destination(f"figures/{name}.csv")) as scratch:
        table.to_csv(scratch, index=False)
    latex = table.to_latex(index=False, escape=True, float_format="%.3g", na_rep="--")
    with atomic(run.destination(f"figures/{name}.tex")) as scratch:
        scratch.write_text(f"% {provenance(frames)}\n" + latex.replace("±", r"$\pm$"), "utf-8")
    return table


def provenance(frames: list[pd.DataFrame]) -> str:
    """The profile, suites and models that the tables name."""
    facts = []
    for column in ("profile", "suite", "model"):
        values = {str(value) for frame in frames if column in frame for value in frame[column].dropna()}
        if values:
            facts.append(f"{column}: {', '.join(sorted(values))}")
    return " | ".join(facts) or "Figures published by the paper's authors"


def read_source(run: Run, source: Source) -> pd.DataFrame:
    return run.table(source) if isinstance(source, str) else source(run)


def _read(run: Run, name: str, tables: tuple[Source, ...]) -> list[pd.DataFrame] | None:
    try:
        return [read_source(run, table) for table in tables]
    except MissingInput as error:
        print(f"{name} is not drawn, and any earlier one stays: {error}")
        return None
