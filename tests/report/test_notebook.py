import re

import animat
from animat.agents.notebook import NotebookDisplayMixin
from animat.serialization import checkpoint
from tests.report.synthetic_runs import FIXTURES, write_run


def test_a_front_renders_as_an_html_table_and_a_figure(tmp_path):
    front = NotebookDisplayMixin()
    front._record = checkpoint.read_description(write_run(tmp_path / "run", ("<b>", "water"))).front
    cells = re.findall(r"<t[hd]>(.*?)</t[hd]>", front._repr_html_())
    assert cells[:4] == ["point", "&lt;b&gt;", "water", "episodes"]
    assert cells[4:8] == ["0", "0 [-0.1972, 0.1972]", "10 [9.803, 10.2]", "200"]
    figure = front.plot()
    assert (figure.data[0].x, figure.layout.xaxis.title.text) == ((0, 4, 10), "&lt;b&gt;")


def test_the_front_of_a_loaded_agent_has_a_table_and_a_figure():
    front = animat.load(FIXTURES / "animat").front()
    assert front.plot().data[0].y == (10, 4, 0)
    assert "<td>1</td><td>4</td><td>4</td>" in front._repr_html_()
