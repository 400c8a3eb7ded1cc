"""How the model stands, as the page shows it."""

from typing import Any

from posepick.loop import advice
from posepick.loop.report import facts, report_html
from posepick.loop.status import status
from posepick.project import Project
from posepick.web.reading import title_of

MOST_LISTED = 200


def summary(project: Project) -> dict[str, Any]:
    now = status(project=project.home)
    # The rest of the advice names commands for steps that the page takes by itself.
    imported = (active := project.runs.active()) and not active.model
    advise = now.verdict in (advice.MET, advice.LEVEL) or (imported and now.verdict == advice.GO_ON)
    return {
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


def report(project: Project) -> str:
    return report_html(status(project=project.home))


def keeps_model(project: Project) -> bool:
    """Whether the newest model took a thorough training, which a quick one must not replace unasked."""
    run = project.runs.model()
    return run is not None and project.db.setting("thorough_run") == run.id


def let_go_of_model(project: Project) -> None:
    project.db.set("thorough_run", None)
