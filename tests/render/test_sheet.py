import numpy as np
from support.projects import MOUSE

from posepick import Poses
from posepick.media import read_image, save_png
from posepick.render.sheet import Tile, contact_sheet


def test_the_mark_of_a_suspect_point_lands_on_its_pixels_when_enlarged(tmp_path):
    frame = np.zeros((600, 900, 3), np.uint8)
    frame[395:406, 695:706] = (0, 0, 255)
    save_png(frame, tmp_path / "frame.png")
    poses = Poses.of(MOUSE, [0], [[[700, 400], [660, 440], [740, 440]]])
    contact_sheet([Tile(tmp_path / "frame.png", "é", "<b> " * 90, poses, [(0, 0)])], tmp_path / "sheet.png")
    sheet = read_image(tmp_path / "sheet.png").astype(int)
    blue = np.argwhere(np.abs(sheet - (0, 0, 255)).sum(axis=2) < 30)
    ring = np.argwhere((sheet == (0xFF, 0x17, 0x44)).all(axis=2))
    assert np.ptp(blue, axis=0).min() >= 11
    assert np.abs((blue.min(axis=0) + blue.max(axis=0)) / 2 - ring.mean(axis=0)).max() < 1.5
