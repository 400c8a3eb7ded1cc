"""The list of labels that deserve a second look.

Audit frames are never on it: to mend only those that the model disagrees with would flatter the model.
"""

from dataclasses import dataclass

import numpy as np

from posepick.loop.evaluation.grading import Grader
from posepick.loop.evaluation.held_out import Graded, labels_of, predictions_of
from posepick.loop.evaluation.suspect_labels import suspect_labels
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


def check(sample: list[Graded], ids: tuple[int, ...]) -> list[dict]:
    """What looks wrong in the labels, given predictions that did not learn from them, in the stored form.

    `ids` are those of the keypoints when the labels were read.
    """
    if not sample:
        return []
    truth, predicted = labels_of(sample), predictions_of(sample)
    found = []
    for suspect in suspect_labels(truth, predicted):
        at = int(truth.frame[suspect.row])
        subject = suspect.row - int(np.searchsorted(truth.frame, at))
        facts = {
            "kind": suspect.kind,
            "keypoints": [ids[k] for k in suspect.keypoints],
            "score": suspect.score,
        }
        found.append({"id": sample[at].frame.id, "label": sample[at].label.id, "subject": subject} | facts)
    return found


def against_stored(grader: Grader, labelled: list[tuple[Frame, Label]]) -> list[Graded]:
    """Those of `labelled` that an imported run has predictions for, and the audit frames as their peers."""
    sample = [
        graded
        for frame, label in labelled
        if (run := grader.runs.get(frame.source))
        and not run.model
        and frame.run != run.id  # Whoever corrected this run's pre-label has had that look already.
        and (graded := grader.held_out.get(run, frame, label))
    ]
    return sample and sample + grader.sample


def listed(project: Project, grader: Grader) -> list[Finding]:
    """What the last review and the stored predictions found, less any label corrected or accepted since."""
    frames = project.frames.last_labelled(LATEST) if grader.has_imported else []
    latest = [(frame, project.frames.history(frame)[-1]) for frame in frames]
    found = project.settings.review_findings + check(against_stored(grader, latest), project.keypoints.ids())
    accepted = set(project.settings.review_accepted)
    findings: dict[tuple[int, int], Finding] = {}
    for each in sorted(found, key=lambda each: -each["score"]):
        frame = project.frames.get(each["id"])
        if not frame or frame.audit or frame.label != each["label"] or frame.label in accepted:
            continue
        if not _saved_again(project, frame) and (finding := _finding(project, frame, each)):
            findings.setdefault((frame.id, finding.subject), finding)
    return list(findings.values())


def _saved_again(project: Project, frame: Frame) -> bool:
    """Whether the label was last saved with no point moved, which says that the user stands by it."""
    *earlier, now = (label.poses.xy for label in project.frames.versions(frame))
    if not earlier or earlier[-1].shape != now.shape:
        return False
    return np.allclose(earlier[-1], now, rtol=0, atol=0.01, equal_nan=True)


def count_unchecked(project: Project) -> int:
    """How many training labels no review has checked, and the user has not stood by."""
    seen = {*project.settings.review_checked, *project.settings.review_accepted}
    return len(project.frames.unrepeated_labels() - seen)


def _finding(project: Project, frame: Frame, stored: dict) -> Finding | None:
    """None if its keypoints have been removed since."""
    source = project.sources.get(frame.source)
    present = dict(zip(project.keypoints.ids(), project.need_skeleton().names, strict=True))
    names = [present[keypoint] for keypoint in stored["keypoints"] if keypoint in present]
    if not names:
        return None
    far = f"far from where the model puts {'it' if len(names) == 1 else 'them'}"
    fault = "left and right look swapped" if stored["kind"] == "swap" else far
    reason = f"{fault}: {', '.join(names)}"
    facts: dict = stored | {"keypoints": names, "file": frame.file}
    return Finding(source=str(source.path), frame=frame.frame, image=str(frame.image), reason=reason, **facts)
