"""The list of labels that deserve a second look."""

from dataclasses import asdict, dataclass

import numpy as np

from posepick.loop.doubts import doubts
from posepick.loop.grading import Grader
from posepick.loop.held_out import Graded, guesses_of, labels_of
from posepick.project import Frame, Label, Project

LATEST = 50
"""`status` checks this many of the newest training labels against imported predictions, and `review` all."""


@dataclass(frozen=True)
class Finding:
    id: int
    """The frame's id in the project."""
    label: int
    source: str
    frame: int
    file: str | None
    """Its name in an image folder."""
    image: str
    subject: int
    """Its place in the label, from 0."""
    kind: str
    """`swap` or `far`."""
    keypoints: list[str]
    reason: str
    score: float


def check(sample: list[Graded]) -> list[dict]:
    """What looks wrong in the labels, given predictions that did not learn from them, in the stored form."""
    if not sample:
        return []
    truth, guess = labels_of(sample), guesses_of(sample)
    found = []
    for doubt in doubts(truth, guess):
        at = int(truth.frame[doubt.row])
        subject = doubt.row - int(np.searchsorted(truth.frame, at))
        facts = {key: value for key, value in asdict(doubt).items() if key != "row"}
        found.append({"id": sample[at].frame.id, "label": sample[at].label.id, "subject": subject} | facts)
    return found


def against_stored(grader: Grader, labelled: list[tuple[Frame, Label]]) -> list[Graded]:
    """The audit frames with the graded run's predictions, and `labelled` too where that run is imported."""
    return grader.sample + [
        graded
        for frame, label in labelled
        if (run := grader.runs.get(frame.source))
        and not run.model
        and frame.run != run.id  # Whoever corrected this run's pre-label has had that look already.
        and (graded := grader.held_out.get(run, frame, label))
    ]


def listed(project: Project, grader: Grader) -> list[Finding]:
    """What the last review and the stored predictions found, less any label corrected or accepted since."""
    latest = []
    if any(not run.model for run in grader.runs.values()):
        newest = "SELECT id FROM frames WHERE state = 'labelled' AND NOT audit ORDER BY label DESC LIMIT ?"
        frames = filter(None, (project.frames.get(row[0]) for row in project.db.rows(newest, LATEST)))
        latest = [(frame, project.frames.history(frame)[-1]) for frame in frames]
    found = project.db.setting("review", []) + check(against_stored(grader, latest))
    accepted = set(project.db.setting("review_accepted", []))
    findings: dict[tuple[int, int], Finding] = {}
    for each in sorted(found, key=lambda each: -each["score"]):
        frame = project.frames.get(each["id"])
        if frame and frame.label == each["label"] not in accepted and not _saved_again(project, frame):
            finding = _finding(project, frame, each)
            findings.setdefault((frame.id, finding.subject), finding)
    return list(findings.values())


def _saved_again(project: Project, frame: Frame) -> bool:
    """Whether the label was last saved with no point moved, which says that the user stands by it."""
    *earlier, now = (label.poses.xy for label in project.frames.history(frame))
    return (
        bool(earlier)
        and earlier[-1].shape == now.shape
        and np.allclose(earlier[-1], now, rtol=0, atol=0.01, equal_nan=True)
    )


def _finding(project: Project, frame: Frame, stored: dict) -> Finding:
    source = project.sources.get(frame.source)
    names = [project.need_skeleton().names[k] for k in stored["keypoints"]]
    reason = (
        f"left and right look swapped: {', '.join(names)}"
        if stored["kind"] == "swap"
        else f"far from where the model puts {'it' if len(names) == 1 else 'them'}: {', '.join(names)}"
    )
    facts: dict = stored | {"keypoints": names, "file": frame.file}
    return Finding(source=str(source.path), frame=frame.frame, image=str(frame.image), reason=reason, **facts)
