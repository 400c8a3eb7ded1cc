"""Which of the page's changes were made, so that one which is sent again, by any tab, is made once."""

from collections.abc import Callable

from posepick.project import Frame, Project
from posepick.web.messages import AboutFrame


def once(
    project: Project, frame: Frame, sent: AboutFrame, change: Callable[[Frame, int | None], int | None]
) -> int | None:
    """Call `change` with the frame as it is now and the label that the user saw. It gives the new label."""
    with project.transaction():
        receipts = project.settings.receipts[frame.id]
        if sent.id in receipts:
            return receipts[sent.id]
        base = receipts.get(sent.base) if isinstance(sent.base, str) else sent.base
        label = change(project.frames.get(frame.id) or frame, base)
        if sent.id:
            project.settings.receipts[frame.id] = receipts | {sent.id: label}
        return label
