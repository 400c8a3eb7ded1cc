"""A real project whose footage is a dataset's pool. It is given no label."""

from pathlib import Path

from posepick.bench.datasets import Dataset, DatasetFrame
from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.project import Cost, Frame, Project, Source

ORIGIN = "simulated labeller"


class PoolProject:
    """Makes the project in `folder`, unless it is there. Every frame outside the pool is excluded."""

    def __init__(self, data: Dataset, folder: Path) -> None:
        self.folder = folder
        self.places: dict[int, tuple[Source, int]] = {}
        """The project's source and frame, for each of the pool's indices into the dataset."""
        by_path: dict[Path, list[int]] = {}
        for index in data.pool.tolist():
            by_path.setdefault(data.frames[index].source, []).append(index)
        with Project(folder, create=True) as project:
            project.set_skeleton(data.skeleton)
            for path, indices in by_path.items():
                source = project.sources.add(path)
                if camera := data.frames[indices[0]].camera:
                    source = project.sources.set_camera(source, camera)
                numbers = [_number(source, data.frames[index]) for index in indices]
                project.sources.exclude(source, set(range(source.frames)).difference(numbers))
                self.places |= {index: (source, n) for index, n in zip(indices, numbers, strict=True)}
        self.indices = {(source.id, n): index for index, (source, n) in self.places.items()}
        """The other way: by a source's id and a frame."""
        if len(self.indices) < len(self.places):
            raise PosepickError(f"{data.folder} has the same footage twice in its pool. Keep one copy.")


def _number(source: Source, frame: DatasetFrame) -> int:
    number = source.files.get(frame.image.name, -1) if frame.image else frame.number
    if not 0 <= number < source.frames:
        missing = frame.image or f"frame {frame.number} of {frame.source}"
        raise PosepickError(f"The labels name {missing}, which posepick cannot read. Take it out of the set.")
    return number


def store_label(
    project: Project, frame: Frame, poses: Poses, complete: bool, cost: Cost | None = None
) -> None:
    """A frame with no labelled subject is skipped, unless it is known to be empty."""
    poses = poses.with_points().with_frames(frame.frame)
    if len(poses) or complete:
        project.frames.save_label(frame, poses, complete=complete, origin=ORIGIN, base=None, cost=cost)
    else:
        project.frames.skip(frame)
