"""The base of the classes that each keep one kind of thing in a project."""

from posepick.project.database import Database
from posepick.project.keypoints import Keypoints
from posepick.project.paths import Paths
from posepick.project.settings import Settings


class Storage:
    def __init__(self, db: Database, paths: Paths) -> None:
        self._db, self._paths = db, paths
        self._settings, self._keypoints = Settings(db), Keypoints(db)
