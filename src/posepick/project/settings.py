"""Every value in the `settings` table, with its key and type. Those of the skeleton are in keypoints.py."""

from copy import copy
from typing import Any, Generic, TypeVar

from posepick.project.database import Database

T = TypeVar("T")


class _Setting(Generic[T]):
    """An attribute that is read from the database, and written to it, each time."""

    def __init__(self, key: str, default: T) -> None:
        self._key, self._default = key, default

    def __get__(self, settings: "Settings", _: object) -> T:
        return settings.db.setting(self._key, copy(self._default))

    def __set__(self, settings: "Settings", value: T) -> None:
        settings.db.set(self._key, value)


class _Each(Generic[T]):
    """The same setting for each of many things, such as each source."""

    def __init__(self, db: Database, prefix: str, default: T) -> None:
        self._db, self._prefix, self._default = db, prefix, default

    def __getitem__(self, which: int | str) -> T:
        return self._db.setting(f"{self._prefix}{which}", copy(self._default))

    def __setitem__(self, which: int | str, value: T) -> None:
        self._db.set(f"{self._prefix}{which}", value)


class Settings:
    """What is read is a copy: assign it again to change it."""

    identity = _Setting[str | None]("identity", None)
    """Random. It stays the same when the project is moved."""
    target = _Setting[float | None]("target", None)
    strategy = _Setting[str]("strategy", "auto")
    """What refills the labelling page's queue."""
    read_options = _Setting[dict[str, list[Any]]]("hints", {})
    """By a digest of imported files, the keypoints' names and the stride that the user gave for them."""

    training_config = _Setting[dict[str, Any]]("training", {})
    active_run = _Setting[int | str | None]("active_run", None)
    thorough_run = _Setting[int | None]("thorough_run", None)
    """A model that the labelling page does not retrain over."""
    training_exports = _Setting[list[float]]("training_exports", [])
    """When labels went out to be trained on, with the audit frames kept apart."""

    audit_seed = _Setting[int | None]("audit_seed", None)
    audit_renewals = _Setting[dict[str, int]]("audit_fresh", {})
    """For each start of unknown past, the id of the last frame that was queued before the seed changed."""

    review_findings = _Setting[list[dict[str, Any]]]("review", [])
    review_checked = _Setting[list[int]]("review_checked", [])
    review_accepted = _Setting[list[int]]("review_accepted", [])
    review_asked = _Setting[bool]("review_asked", False)
    """The labelling page has asked its background process for a review."""
    labels_reviewed = _Setting[int]("labels_reviewed", 0)
    """How many training labels there were at that process's last review."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.white = _Each[float | None](db, "white/", None)
        """By source, as are the next five."""
        self.excluded = _Each[list[int]](db, "excluded/", [])
        self.copies = _Each[list[str]](db, "copies/", [])
        self.checksums = _Each[dict[str, Any]](db, "checksums/", {})
        self.tracking = _Each[dict[str, Any] | None](db, "tracking/", None)
        self.mends = _Each[list[dict[str, Any]]](db, "mends/", [])
        self.encoding_of = _Each[int | None](db, "encoding/", None)
        """By a video's fingerprint, the source that it is an encoding of."""
        self.start_naming = _Each[int](db, "naming/", 0)
        """By the folder of a model to start from, the naming of the keypoints when it was taken."""
        self.receipts = _Each[dict[str, int | None]](db, "page_receipts:", {})
        """By frame, the labelling page's changes that were made, each with the label that it gave."""
