from dataclasses import replace

import pandas as pd
import pytest

from lib.studies.plots import panels, publish_figure, publish_table
from lib.studies.run import MissingInput

TABLE = pd.DataFrame({"label": ["None", "NA", "a_b & 5%"], "value": [0.1 + 0.2, None, 1e-300], "model": "m"})


def test_a_table_reads_back_exactly(run):
    run.save_table("t", TABLE)
    pd.testing.assert_frame_equal(run.table("99_test/t"), TABLE.assign(profile="tiny"))


def test_a_missing_input_names_its_make_target(run):
    with pytest.raises(MissingInput, match="make 04_context_blends PROFILE=tiny"):
        run.json("04_context_blends/supports")


def test_a_part_is_served_only_under_its_stamp(run):
    assert run.save_part("a/b", ["v", 1], {"x": (1, 2)}) == run.load_part("a/b", ["v", 1]) == {"x": [1, 2]}
    assert run.load_part("a/b", ["v", 2]) is None
    run.part_file("parts", "a/b").write_text('{"stamp": "')
    assert run.load_part("a/b", ["v", 1]) is None


def test_a_sweeps_point_reads_its_base_and_never_writes_there(run, tmp_path):
    run.save_table("t", TABLE)
    point = replace(run, outputs=tmp_path / "point", base=run.outputs)
    assert len(point.table("99_test/t")) == 3
    point.save_table("t", TABLE[:1])
    assert (len(point.table("99_test/t")), len(run.table("99_test/t"))) == (1, 3)


def test_published_text_stays_text_and_says_what_made_it(run):
    run.save_table("t", TABLE)
    publish_table(run, "table", lambda table: table, "99_test/t")
    latex = (run.outputs / "figures/table.tex").read_text()
    assert latex.startswith("% profile: tiny | model: m") and r"a\_b \& 5\%" in latex


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg")
def test_a_missing_table_deletes_no_figure(run, capsys):
    run.save_table("t", TABLE)
    publish_figure(run, "figure", lambda _: panels()[0], "99_test/t")
    assert sorted(file.name for file in (run.outputs / "figures").iterdir()) == ["figure.pdf", "figure.png"]
    publish_figure(run, "figure", lambda _: panels()[0], "06_blending/scores")
    assert (
        len(list((run.outputs / "figures").iterdir())) == 2 and "make 06_blending" in capsys.readouterr().out
    )
