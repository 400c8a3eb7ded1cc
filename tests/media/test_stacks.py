"""TIFF stacks as video, and one scale for all pictures of a source."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from support.projects import beside, dlc_table, walk
from support.videos import number_of, numbered_frame

import posepick
from posepick import PosepickError, Steering
from posepick.media import BadFramesError, find_media, is_image, is_video, open_media, read_image, save_png

COLOUR = np.array([numbered_frame(n) for n in range(12)])
GREY = COLOUR[..., 0]
DEEP = GREY.astype(np.uint16) * 16 + 3


def pages(path, frames, **options):
    first, *others = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=others, **options)


def one_by_one(path):
    with tifffile.TiffWriter(path) as writer:
        for frame in GREY:
            writer.write(frame)


WRITERS = {
    "pillow": lambda path: pages(path, GREY),
    "lzw": lambda path: pages(path, GREY, compression="tiff_lzw"),
    "lzw of 12 bits": lambda path: pages(path, DEEP, compression="tiff_lzw"),
    "one by one": one_by_one,
    "big": lambda path: tifffile.imwrite(path, DEEP, bigtiff=True, compression="zlib"),
    "imagej": lambda path: tifffile.imwrite(path, DEEP, imagej=True, byteorder=">"),
    "imagej past 4 GB": lambda path: tifffile.imwrite(path, DEEP, imagej=True, truncate=True, byteorder=">"),
    "ome": lambda path: tifffile.imwrite(path, DEEP, ome=True, metadata={"axes": "TYX"}),
    "floats": lambda path: tifffile.imwrite(path, GREY / np.float32(256)),
    "white is zero": lambda path: tifffile.imwrite(path, 255 - GREY, photometric="miniswhite"),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_each_page_is_a_frame(tmp_path, kind):
    WRITERS[kind](path := tmp_path / "worm.tif")
    assert is_video(path) and not is_image(path)
    with open_media(path) as stack:
        assert (len(stack), stack.size, stack.fps) == (12, (96, 64), None)
        assert all(np.array_equal(stack.read(n), np.dstack([GREY[n]] * 3)) for n in (11, 0, 5))


@pytest.mark.parametrize("how", ["rgb", "planes", "channels"])
def test_colours(tmp_path, how):
    planes, path = np.moveaxis(COLOUR, -1, 1), tmp_path / "a.tif"
    if how == "rgb":
        tifffile.imwrite(path, COLOUR)
    elif how == "planes":
        tifffile.imwrite(path, planes, photometric="rgb", planarconfig="separate")
    else:
        tifffile.imwrite(path, planes, imagej=True, metadata={"axes": "TCYX"})
    assert len(open_media(path)) == 12 and np.array_equal(open_media(path).read(7), COLOUR[7])


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_pages_are_turned_upright(tmp_path, compression):
    pages(tmp_path / "a.tif", np.rot90(GREY, axes=(1, 2)), tiffinfo={274: 6}, compression=compression)
    stack = open_media(tmp_path / "a.tif")
    assert stack.size == (96, 64) and all(np.array_equal(stack.read(n)[..., 0], GREY[n]) for n in (0, 3, 3))


def test_slices_through_time_are_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GREY.reshape(6, 2, 64, 96), imagej=True, metadata={"axes": "TZYX"})
    with pytest.raises(PosepickError, match=r"a\.tif is a hyperstack of 6 .* x 2"):
        open_media(tmp_path / "a.tif")


@pytest.mark.parametrize("kind", ["pillow", "imagej", "imagej past 4 GB"])
def test_a_cut_stack_is_refused(tmp_path, kind):
    WRITERS[kind](path := tmp_path / "a.tif")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(PosepickError, match=r"a\.tif is truncated"):
        open_media(path)


def test_a_damaged_page_costs_only_itself(tmp_path):
    WRITERS["big"](path := tmp_path / "a.tif")
    with tifffile.TiffFile(path) as file, path.open("r+b") as raw:
        raw.seek(file.pages[4].dataoffsets[0])
        raw.write(bytes(40))
    with pytest.raises(BadFramesError, match="Frame 4 of"):
        open_media(path).read(4)
    assert [n for n, _ in open_media(path).read_sound(range(12))] == [n for n in range(12) if n != 4]


def test_a_folder_holds_stacks_and_images_apart(tmp_path):
    pages(tmp_path / "stack.tif", GREY)
    pages(tmp_path / "with preview.tif", [GREY[0], GREY[0, ::4, ::4]])
    assert find_media(tmp_path) == [tmp_path, tmp_path / "stack.tif"]
    assert open_media(tmp_path).names == ["with preview.tif"]


def test_a_stack_is_picked_from_with_the_predictions_beside_it(tmp_path):
    (tmp_path / "day").mkdir()
    WRITERS["imagej"](path := tmp_path / "day/worm.tif")
    dlc_table(beside(path), walk(12))
    assert posepick.inspect(path)["frames"] == 12
    picks = posepick.pick(path.parent, n=3, audit=0, project=tmp_path / "project").picks
    assert all(p.source == path and p.run and number_of(read_image(p.image)) == p.frame for p in picks)
    assert len(picks) == 3


def test_one_pixel_darkens_no_frame(tmp_path):
    frames = np.full((2, 8, 8), 1000, np.uint16)
    frames[1, 0, 0] = 1030
    tifffile.imwrite(tmp_path / "a.tif", frames)
    for n, frame in enumerate(frames):
        save_png(frame, tmp_path / f"images/{n}.png")
    for source in (tmp_path / "a.tif", tmp_path / "images"):
        assert [open_media(source).read(n)[4, 4, 0] for n in range(2)] == [62, 62]


def test_a_project_keeps_its_scale_until_much_would_turn_white(tmp_path):
    def shown(n, pixels):
        save_png(pixels, tmp_path / f"images/{n}.png")
        picked = posepick.pick(tmp_path / "images", steering=Steering(frames=n), project=tmp_path / "project")
        return read_image(picked.picks[0].image)[9, 9, 0]

    frame = np.full((20, 20), 1000, np.uint16)
    assert shown(0, frame) == 250
    frame[0, 0] = 1030
    assert shown(1, frame) == 250
    assert shown(2, frame * 3) == 187


def test_a_copy_of_a_depth_image_is_shown_at_its_sources_scale(tmp_path):
    save_png(depth := np.full((8, 8), 1000, np.uint16), tmp_path / "a.png", white=4096)
    assert read_image(tmp_path / "a.png")[0, 0, 0] == 62
    assert np.array_equal(read_image(tmp_path / "a.png", raw=True), depth)
