import json
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from support.audited_projects import SKELETON, add_model, add_source, import_run, label, poses, queue, save
from typer.testing import CliRunner

from posepick.cli import app
from posepick.core.errors import PosepickError
from posepick.loop.evaluation.findings import Finding
from posepick.loop.evaluation.report import report_html, write_report
from posepick.loop.evaluation.status import status
from posepick.project import Cost, Project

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
        project.rename_keypoints({"nose": ODD})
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


def test_only_an_unchanged_report_is_replaced(home, tmp_path):
    found, path = status(project=home), tmp_path / "report.html"
    ours = write_report(found, str(path)).read_bytes()
    assert b"Elsewhere" in write_report(replace(found, project="Elsewhere"), path).read_bytes()
    for content in (ours.replace(b"<h1>", b"<h1>My notes on "), b"<html>The lab's page</html>"):
        path.write_bytes(content)
        with pytest.raises(PosepickError, match="so it is kept"):
            write_report(found, path)
        assert path.read_bytes() == content


def test_a_report_with_no_digest_is_set_aside(home, tmp_path):
    (path := tmp_path / "report.html").write_text(old := "<title>mice: posepick report</title>")
    assert "<svg" in write_report(status(project=home), path).read_text("utf-8")
    assert (tmp_path / "report-earlier.html").read_text() == old


def test_each_figure_stands_under_its_own_runs_name(tmp_path):
    with Project(tmp_path / "project", create=True) as project:
        theirs, ours = add_source(project), add_source(project, "b")
        import_run(project, theirs, poses(np.arange(120), 2), maker="sleap")
        label(project, theirs, range(25))
        add_model(project, 10, 10)
        found = status(project=project.home)
        assert (found.run, found.error, found.verdict) == (
            "sleap",
            pytest.approx(0.02),
            "too few labels to say",
        )
        text = Page(report_html(found)).text
        assert "Gradedsleap, on 25 audit frames" in text and "Error by keypoint of sleap" in text
        assert "model-2, 10 labels: 0.1 " in text
        assert "model-2 is in use on 1 source, and is not graded yet." in found.notes

        label(project, ours, range(10))
        add_model(project, 10, 10)
        found = status(project=project.home)
    assert [(each.run, each.error) for each in found.runs] == [
        ("sleap", pytest.approx(0.02)),
        ("model-3", pytest.approx(0.1)),
    ]
    text = Page(report_html(found)).text
    assert "sleap, model-3 together, on 35 audit frames, before any smoothingError0.06 " in text
    assert "sleap, on 25 audit frames: 0.02 " in text and "model-3, on 10 audit frames: 0.1 " in text


def test_what_the_labels_cost_is_summed_and_plotted(tmp_path):
    scratch = len(SKELETON) + 1
    with Project(tmp_path / "project", create=True) as project:
        source = add_source(project)
        (imported,) = label(project, source, [0], audit=False)
        assert status(project=project.home).to_dict()["effort"] is None
        save(project, imported, cost=Cost(2, 5))
        save(project, *queue(project, source, [1]), cost=Cost(scratch, 25))
        frames = queue(project, source, range(2, 13), audit=False)
        for frame, clicks in zip(frames, [4] * 5 + [1] * 6, strict=True):
            save(project, frame, cost=Cost(clicks, 10))
        save(project, frames[0], cost=Cost(2, 10))

    def run(*options):
        return CliRunner().invoke(app, ["status", "-p", str(project.home), *options]).stdout

    assert json.loads(run("--json"))["effort"] == {
        "frames": 13,
        "clicks": 30 + scratch,
        "seconds": 150,
        "scratch_clicks": 2 + 12 * scratch,
        "trend": [
            {"frames": 5, "clicks": 22, "seconds": 60, "scratch_clicks": 5 * scratch},
            {"frames": 6, "clicks": 6, "seconds": 60, "scratch_clicks": 6 * scratch},
        ],
    }
    text = " ".join(run().split())
    assert f"{30 + scratch} clicks and 2 min on 13 frames" in text
    assert "4.4 a frame in the first 5 frames, and 1.0 in the last 6" in text
    page = Page(report_html(status(project=project.home)))
    first, last = (float(a["cy"]) for tag, a in page.tags if tag == "circle")
    assert first < last
