"""The contact sheet: a pick's frames on one picture, each with its skeletons and its reason."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from posepick.core.files import replacing
from posepick.core.geometry import extent, spanning_edges
from posepick.core.poses import Poses
from posepick.media.depth import read_shown
from posepick.render.skeletons import draw_poses

MOST_TILES = 100
_WIDTH, _CAPTION, _MARGIN = 340, 58, 8


@dataclass(frozen=True)
class Tile:
    image: Path
    title: str
    caption: str
    poses: Poses | None = None
    suspects: Sequence[tuple[int, int]] = ()
    is_depth: bool = False


def contact_sheet(tiles: Sequence[Tile], path: Path) -> None:
    """Write the first MOST_TILES tiles as one picture. Small subjects are shown enlarged."""
    tiles = _with_edges(tiles[:MOST_TILES])
    columns = min(len(tiles), 5 if len(tiles) <= 40 else 10)
    height = _WIDTH * 3 // 4
    step_x, step_y = _WIDTH + _MARGIN, height + _CAPTION + _MARGIN
    size = columns * step_x + _MARGIN, math.ceil(len(tiles) / columns) * step_y + _MARGIN
    sheet = Image.new("RGB", size, "#15181d")
    pen, font = ImageDraw.Draw(sheet), _font()
    for i, tile in enumerate(tiles):
        x, y = _MARGIN + i % columns * step_x, _MARGIN + i // columns * step_y
        view = _view(tile, _WIDTH, height)
        sheet.paste(view, (x + (_WIDTH - view.width) // 2, y + (height - view.height) // 2))
        title = tile.title if len(tile.title) <= 44 else f"{tile.title[:18]}…{tile.title[-25:]}"
        pen.text((x, y + height + 3), title, "#9aa4b2", font)
        caption = textwrap.fill(tile.caption, 48, max_lines=2, placeholder="…")
        pen.text((x, y + height + 20), caption, "white", font, spacing=3)
    with replacing(path) as scratch:
        sheet.save(scratch, compress_level=1)


def _with_edges(tiles: Sequence[Tile]) -> Sequence[Tile]:
    """DeepLabCut's tables have no edges, and bare dots hide a wrong pose. Join the nearest points."""
    shown = [tile.poses for tile in tiles if tile.poses]
    if not shown or shown[0].skeleton.edges:
        return tiles
    skeleton = replace(shown[0].skeleton, edges=spanning_edges(np.concatenate([poses.xy for poses in shown])))
    return [replace(tile, poses=tile.poses and tile.poses.with_skeleton(skeleton)) for tile in tiles]


def _font() -> ImageFont.FreeTypeFont:
    """Matplotlib's font, which covers most scripts, found without the cost of importing Matplotlib."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", 13)


def _view(tile: Tile, width: int, height: int) -> Image.Image:
    frame = Image.fromarray(read_shown(tile.image, tile.is_depth))
    size = np.array(frame.size, float)
    low, sides = np.zeros(2), size
    if tile.poses is not None and tile.poses.placed.any():
        box = extent(tile.poses.xy.reshape(-1, 2).clip(0, size))
        shape = np.array([width, height])
        sides = np.minimum(shape * max((1.7 * box[2:] / shape).max(), 0.3 * (size / shape).min()), size)
        low = (box[:2] + box[2:] / 2 - sides / 2).clip(0, size - sides)
    scale = min(width / sides[0], height / sides[1])
    shown = max(1, round(sides[0] * scale)), max(1, round(sides[1] * scale))
    view = frame.resize(shown, Image.Resampling.BILINEAR, (*low, *np.minimum(low + sides, size)))
    if tile.poses is not None:
        draw_poses(view, tile.poses, scale=scale, origin=(low[0], low[1]), suspects=tile.suspects)
    return view
