"""What the gallery asks for."""

from PIL import Image

from posepick.loop.viewing import proposals
from posepick.loop.viewing.gallery import gallery
from posepick.loop.viewing.watcher import Wish
from posepick.media.depth import read_shown
from posepick.project import Frame, Project
from posepick.web.messages import Lacking
from posepick.web.reading import Json, encoded, with_keypoints
from posepick.web.tasks import Watching
from posepick.web.writing import RefusedError

CROP_SIDE = 256
"""In pixels, at most."""


def labels(project: Project) -> Json | None:
    return with_keypoints(project, lambda: {"labels": gallery(project)})


def crop(frame: Frame, is_depth: bool, left: int, top: int, side: int) -> bytes:
    """A square of the picture, black where it reaches beyond."""
    if side > 2 * max(frame.size) or max(abs(left), abs(top)) > 10**7:
        raise RefusedError("That square is far larger than the picture, or far from it.")
    square = Image.fromarray(read_shown(frame.image, is_depth)).crop((left, top, left + side, top + side))
    square.thumbnail((CROP_SIDE, CROP_SIDE), Image.Resampling.BILINEAR)
    return encoded(square, "JPEG", quality=90)


def propose(watching: Watching, project: Project, frame: Frame, sent: Lacking) -> Json:
    """Meanwhile the model is put to work on the frames that follow."""
    if sent.keypoint not in (ids := project.keypoints.ids()):
        raise RefusedError("The project no longer has that keypoint.")
    keypoint = ids.index(sent.keypoint)
    if proposals.knows(project, keypoint):
        watching.ask(Wish(labelled=sent.following), seconds=60)
    return {"label": frame.label, "proposals": proposals.proposals(project, frame, keypoint)}
