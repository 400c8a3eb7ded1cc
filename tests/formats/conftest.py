import json

import numpy as np
import pytest

from posepick.core.skeleton import Skeleton
from posepick.formats.model import ExportedFrame, ExportedPredictions
from posepick.media import save_png


@pytest.fixture(scope="session")
def skeleton():
    return Skeleton.from_names(
        ["nose", "left_ear", "right_ear"], [("nose", "left_ear"), ("nose", "right_ear")]
    )


@pytest.fixture
def put(tmp_path):
    """Writes text, or a value as JSON, to a file under the test's folder."""

    def put(name, content=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return path

    return put


@pytest.fixture(scope="session")
def item(tmp_path_factory):
    """Makes an Item of a 120-frame video, or of a folder, with a picture that differs by frame."""
    folder = tmp_path_factory.mktemp("sources")

    def item(frame, poses, source="cam.mp4", name=None, file_name=None, complete=True):
        image = folder / f"picture{frame}.png"
        if not image.exists():
            save_png(np.random.default_rng(frame).integers(0, 255, (12, 16, 3), np.uint8), image)
        path = folder / source
        poses = poses.with_frames(frame)
        return ExportedFrame(path, name or path.stem, 120, frame, file_name, (16, 12), image, poses, complete)

    return item


@pytest.fixture(scope="session")
def sequence(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")

    def sequence(poses, frames=12, file_names=None):
        source = folder / ("stills" if file_names else "cam.mp4")
        chunks = [poses.between(0, 4), poses.between(4, frames)]
        return ExportedPredictions(
            source, source.stem, frames, file_names, (16, 12), lambda: iter(chunks), "net"
        )

    return sequence
