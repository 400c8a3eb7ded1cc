import json

import pytest
from support.projects import coco_labels, flagged, walk
from support.stand_in_model import use_stand_in
from support.videos import numbered_video


@pytest.fixture
def labelled_set(tmp_path, monkeypatch):
    use_stand_in(monkeypatch)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POSEPICK_CACHE", str(tmp_path / "cache"))
    video = numbered_video(tmp_path / "set" / "cam.mp4", 90)
    path = coco_labels(
        video.with_name("labels.json"), {i: flagged(p) for i, p in enumerate(walk(90))}, video=video
    )
    content = json.loads(path.read_text())
    for image in content["images"]:
        image["split"] = "pool" if image["frame_id"] % 3 else "test"
    path.write_text(json.dumps(content))
    return path.parent
