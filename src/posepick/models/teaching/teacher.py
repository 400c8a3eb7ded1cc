"""What a teacher must offer."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.models.base import Picture


class Teacher(Protocol):
    """A source of poses that does not learn: a pretrained network, or the stored predictions of a run."""

    name: str
    skeleton: Skeleton
    is_slow: bool
    """Whether it runs a large network for each picture."""

    def joint_map(self, skeleton: Skeleton) -> np.ndarray:
        """(K, J) each of the skeleton's keypoints as a mixture of its own joints, going by their names."""

    def sees(self, picture: Picture) -> bool:
        """Whether it has an answer for the picture."""

    def predict(self, pictures: Sequence[Picture]) -> Poses:
        """In its own skeleton, for pictures that it sees. `frame` is an index into them."""
