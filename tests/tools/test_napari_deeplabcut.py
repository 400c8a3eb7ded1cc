"""The reader and writer behind DeepLabCut's labelling window, without the window."""

import numpy as np
from support.projects import MOUSE, labels_of, walk

import posepick

REFINE = """
from napari_deeplabcut._reader import get_folder_parser
from napari_deeplabcut._writer import write_hdf_napari_dlc
(_, pictures, _), (points, layer, _) = get_folder_parser(args[0])(None)
paths = layer["metadata"]["paths"]
result = {
    "pictures": pictures["metadata"]["paths"],
    "points": [[paths[int(i)], name, x, y] for (i, y, x), name in zip(points, layer["properties"]["label"])],
}
points[points[:, 0] == points[0, 0], 1:] += 3
layer["metadata"]["save_target"] = {
    "project_root": args[0],
    "source_relpath_posix": "CollectedData_posepick.h5",
    "kind": "gt",
    "scorer": "posepick",
}
result["saved"] = write_hdf_napari_dlc(args[0], points, layer)
"""


def test_the_labelling_window_loads_our_machine_labels_and_its_table_comes_back(tool, lab, tmp_path):
    posepick.export("deeplabcut", tmp_path / "out", project=lab.project)
    seen = tool("napari-deeplabcut").run(REFINE, tmp_path / "out/labeled-data/cam")
    assert sorted(int(name[-7:-4]) for name in seen["pictures"]) == sorted(lab.picks + lab.audit)
    points = {(int(path[-7:-4]), name): xy for path, name, *xy in seen["points"]}
    assert {frame for frame, _ in points} == set(lab.picks)
    assert np.allclose(
        [[points[f, name] for name in MOUSE.names] for f in lab.picks], walk(lab.picks), atol=0.01
    )

    result = posepick.import_files(tmp_path / "out/config.yaml", project=lab.project)
    assert (result.added, result.problems) == (1, [])
    ((frame, label),) = labels_of(lab.project).items()
    assert np.allclose(label.poses.xy, walk([frame]) + 3, atol=0.01)
