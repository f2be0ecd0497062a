import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from plotly.graph_objects import Figure

from animat import AnimatError
from animat.report import charts, write_report
from animat.report.comparison import make_comparison_context
from animat.report.run_data import assign_colors, group_runs, read_runs
from animat.report.summary import Estimate
from tests.report.synthetic_runs import FIXTURES, write_csv, write_logs, write_run

COLORS = assign_colors(["food", "water", "curiosity"])


def read_figures(path):
    """Parse the figures of the report at `path`. Plotly's constructor validates every key."""
    json_texts = re.findall(
        r'<script type="application/json">(.*?)</script>', path.read_text("utf-8")
    )
    return [Figure(json.loads(text)) for text in json_texts]


def test_report_subcommand_reads_format_1_without_importing_jax(tmp_path):
    run = shutil.copytree(FIXTURES / "animat", tmp_path / "run")
    command = [sys.executable, "-X", "importtime", "-m", "animat", "report", run, "--json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert json.loads(result.stdout) == {"path": str(run / "report.html")}
    assert not re.search(r"\| +jax$", result.stderr, re.MULTILINE)
    [front] = read_figures(run / "report.html")
    assert (front.data[0].x, front.data[0].y) == ((0, 4, 10), (10, 4, 0))


def test_a_run_in_progress_with_a_partial_csv_line_and_no_checkpoint(tmp_path):
    (tmp_path / "config.json").write_text('{"env": "meadow-v0", "steps": 1000}')
    (tmp_path / "metrics.csv").write_text("step,return/food\n10,\n20,3\n30,nan\n40,5\n50,1")
    [curve] = read_figures(path := write_report(tmp_path))
    assert (curve.data[0].x, curve.data[0].y) == ((20, 40), (3, 5))
    assert "Unfinished: 1,000 steps planned" in path.read_text("utf-8")


def test_controller_diagnostics_plot_curiosity_with_its_prediction(tmp_path):
    run = shutil.copytree(FIXTURES / "controller", tmp_path / "run")
    diagnostics = {"pain": [1], "mismatch": [2], "curiosity": [3], "expected_curiosity": [4]}
    write_csv(run / "metrics.csv", {"step": [9], **diagnostics})
    values = [[trace.y[0] for trace in figure.data] for figure in read_figures(write_report(run))]
    assert values == [[1], [2], [3, 4]]


def test_in_charge_intervals_have_the_color_of_their_motive(tmp_path):
    run = write_logs(write_run(tmp_path / "run", ("=food", "water")), ("=food", "water"))
    trace = {"step": range(4), "in_charge": ["'=food", "'=food", "water", "'=food"]}
    write_csv(run / "life.csv", trace | {"urgency/water": [0] * 4, "urgency/=food": [1] * 4})
    _, episode_figure, curve, *_ = [
        figure for figure in read_figures(write_report(run)) if figure.data[0].x
    ]
    *_, urgency, intervals = episode_figure.data
    assert intervals.x == (-0.5, 1.5, None, 2.5, 3.5, None)
    assert urgency.line.color == intervals.line.color == curve.data[0].line.color


def test_downsampling_preserves_the_mean():
    steps, values = charts.downsample_column(
        {"step": np.arange(3000), "x": np.arange(3000) % 10}, "x"
    )
    assert len(steps) == 300 and (values == 4.5).all()


def test_report_of_a_long_run_with_many_motives_is_under_7_mb(tmp_path):
    names = [f"need{i}" for i in range(8)]
    run = write_run(tmp_path / "run", names, np.random.default_rng(0).random((256, 8)))
    path = write_report(write_logs(run, names, row_count=10_000, total_steps=10**7))
    assert path.stat().st_size < 7e6


def test_a_sweep_is_compared_by_variant(tmp_path):
    for variant, seed in [("a", 1), ("a", 2), ("a", 3), ("b", 1)]:
        run = write_run(tmp_path / variant / f"seed-{seed}", points=[(0, 10), (seed, 0)])
        write_logs(run, final_return=seed)
    context = make_comparison_context(group_runs(read_runs(tmp_path)), COLORS)
    assert context["results"]["a"]["best food"] == Estimate(2, 1, 3, seeds=3)
    assert context["reference"] == [-0.3, -1]
    assert context["results"]["b"]["hypervolume"].mean == pytest.approx(0.3 * 11 + 1)
    band, mean, *_ = context["learning_charts"][0].figure["data"]
    assert [mean["y"][-1], max(band["y"])] == pytest.approx([2, 3])
    (tmp_path / "sweep.json").write_text('{"config": {"reference": [-1, -2]}}')
    assert len(read_figures(path := write_report(tmp_path))) == 6
    assert "from [-1.0, -2.0] at discount 0.99" in path.read_text("utf-8")


def test_runs_that_differ_only_in_their_seeds_are_one_group(tmp_path):
    overrides_by_name = {"a": {"seed": 0}, "b": {"seed": 1}, "c": {"env_kwargs": {"size": 2}}}
    runs = [
        read_runs(write_run(tmp_path / name, **overrides))[0]
        for name, overrides in overrides_by_name.items()
    ]
    assert {name: len(group) for name, group in group_runs(runs).items()} == {"a": 2, "c": 1}


def test_runs_of_different_environments_share_a_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    other_run = write_logs(write_run(tmp_path / "b", ["time"], [[3]]), ["time"])
    path = write_report([write_run(tmp_path / "a"), other_run])
    assert path.resolve() == tmp_path / "report.html" and len(read_figures(path)) == 4


def test_invalid_input_raises_animat_error(tmp_path):
    with pytest.raises(AnimatError, match="contains no run"):
        write_report(tmp_path)
    run = write_run(tmp_path / "run")
    with pytest.raises(AnimatError, match=r"ends in \.html"):
        write_report(run, run / "agent.json")
    (run / "metrics.csv").write_text("step,pain\n1,invalid\n")
    with pytest.raises(AnimatError, match=r"corrupt.*invalid"):
        write_report(run)
