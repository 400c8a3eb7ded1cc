from dataclasses import replace
from html.parser import HTMLParser

import pytest
from audited import add_model, add_source, label
from typer.testing import CliRunner

from posepick.cli import app
from posepick.loop.findings import Finding
from posepick.loop.report import report_html
from posepick.loop.status import status
from posepick.project import Project

ODD = "<script>`$x&amp;"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with Project(tmp_path_factory.mktemp("report") / "project", create=True) as project:
        label(project, add_source(project), range(30))
        for labels in (10, 20, 40):
            add_model(project, labels, 80 / labels**0.5)
        project.rename_keypoint("nose", ODD)
        return project.home


def test_the_curve_falls_and_ends_in_a_forecast(home):
    page = Page(report_html(status(project=home)))
    points = sorted((float(a["cx"]), float(a["cy"])) for tag, a in page.tags if tag == "circle")
    assert len(points) == 4
    assert [y for _, y in points] == sorted(y for _, y in points)
    assert all(0 < x < 720 and 0 < y < 300 for x, y in points)
    assert "Keep labelling" in page.text


def test_users_text_stays_text_and_nothing_is_fetched(home):
    finding = Finding(1, 1, ODD, 3, ODD, "", 0, "far", [ODD], ODD, 1.0)
    page = Page(
        report_html(replace(status(project=home), project=ODD, run=ODD, review=[finding], notes=["<b>"]))
    )
    assert page.text.count(ODD) == 7
    assert not [tag for tag, a in page.tags if tag in ("script", "b", "link") or {"src", "href"} & set(a)]


def test_an_empty_project_has_a_report(tmp_path):
    Project(tmp_path, create=True).close()
    assert "Too few labels to say" in Page(report_html(status(project=tmp_path))).text


def test_where_the_report_goes(home, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, ["status", "--html", *map(str, arguments), "-p", str(home)]).exit_code

    (tmp_path / "labels.csv").write_text("precious")
    assert [run(), run(tmp_path / "new/a.html"), run(tmp_path), run(tmp_path / "labels.csv")] == [0, 0, 0, 2]
    for path in (home / "report.html", tmp_path / "new/a.html", tmp_path / "report.html"):
        assert "<svg" in path.read_text("utf-8")
    assert (tmp_path / "labels.csv").read_text() == "precious"
