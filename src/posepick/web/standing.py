"""How the model stands, as the page shows it."""

import json
import time
from typing import Any

from posepick.loop.evaluation import advice, findings, reviewing
from posepick.loop.evaluation.report import facts, report_html
from posepick.loop.evaluation.status import DEFAULT_TARGET, status
from posepick.loop.modelling import model_choice
from posepick.project import Project
from posepick.web.reading import title_of

MOST_LISTED = 200


def basis(project: Project) -> dict[str, Any]:
    """What is quick to read. A summary with another `basis` is out of date."""
    target = project.settings.target or DEFAULT_TARGET
    runs = [run and run.id for run in (project.runs.model(), project.runs.active())]
    return {
        "target": target,
        "basis": json.dumps([runs, target, (skeleton := project.skeleton) and skeleton.names]),
        "checking": project.settings.review_asked and not _obstacle_to_check(project),
    }


def summary(project: Project) -> dict[str, Any]:
    began = {"time": time.time(), "basis": basis(project)["basis"]}
    unchecked = findings.count_unchecked(project)
    now = status(project=project.home)
    # The rest of the advice names commands for steps that the page takes by itself.
    imported = (active := project.runs.active()) and not active.model
    advise = now.verdict in (advice.MET, advice.LEVEL) or (imported and now.verdict == advice.GO_ON)
    return began | {
        "run": now.run,
        "unchecked": unchecked,
        "verdict": now.verdict,
        "error": now.error,
        "interval": now.interval,
        "target": now.target,
        "audit": now.audit.labelled,
        "facts": facts(now),
        "notes": [now.advice] * bool(advise) + now.notes,
        "review": [
            {
                "id": found.id,
                "label": found.label,
                "title": title_of(frame, project.sources.get(frame.source).name),
                "subject": found.subject,
                "keypoints": found.keypoints,
                "reason": found.reason,
            }
            for found in now.review[:MOST_LISTED]
            if (frame := project.frames.get(found.id))
        ],
    }


def _obstacle_to_check(project: Project) -> str | None:
    """Why the background process cannot check the labels, if so."""
    if project.frames.count_training() < reviewing.FEWEST:
        return f"A check needs {reviewing.FEWEST} labels besides the audit frames."
    if not model_choice.kind_of(project).abilities.trains_quickly:
        return "A check trains your model three times. To start one, run `posepick review`."
    if not model_choice.can_train(project):
        return "A check needs training: pip install 'posepick[train]'"
    return None


def ask_for_check(project: Project) -> str | None:
    """Have the background process check the labels, or say why it cannot."""
    if not (obstacle := _obstacle_to_check(project)):
        project.settings.review_asked = True
    return obstacle


def report(project: Project) -> str:
    return report_html(status(project=project.home))


def keeps_model(project: Project) -> bool:
    """Whether the newest model took a thorough training, which a quick one must not replace unasked."""
    run = project.runs.model()
    return run is not None and project.settings.thorough_run == run.id


def let_go_of_model(project: Project) -> None:
    project.settings.thorough_run = None
