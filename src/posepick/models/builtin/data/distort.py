"""Augmentation beyond a window's reach, for fine-tuning: bends, colour changes and blanked patches."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

_KNOTS = 4
_BEND = 0.06
_STRETCH = 0.1
_COLOUR = 0.2
_BLANK = 0.4


def bend(pixels: Tensor, points: np.ndarray, rng: np.random.Generator) -> tuple[Tensor, np.ndarray]:
    """Stretch, shear and smoothly bend (N, 3, S, S) pixels, and their (N, K, 2 or 3) points with them."""
    count, side = len(pixels), pixels.shape[-1]
    axis = np.linspace(-1, 1, _KNOTS)
    linear = rng.normal(0, _STRETCH, (count, 2, 2)) @ np.reshape(np.meshgrid(axis, axis), (2, -1))
    knots = (linear + rng.normal(0, _BEND, linear.shape)).reshape(count, 2, _KNOTS, _KNOTS)
    # The new picture at q shows the old one at q + field(q); coordinates run from -1 to 1.
    field = functional.interpolate(torch.from_numpy(knots).float(), side, mode="bicubic", align_corners=True)
    centres = (torch.arange(side) + 0.5) * 2 / side - 1
    grid = (field + torch.stack(torch.meshgrid(centres, centres, indexing="xy"))).permute(0, 2, 3, 1)
    bent = functional.grid_sample(pixels - 0.5, grid.to(pixels.device), align_corners=False) + 0.5
    old = new = torch.from_numpy(np.nan_to_num(points[..., :2]) * 2 / side - 1).float()[:, None]
    for _ in range(12):
        shift = functional.grid_sample(field, new, padding_mode="border", align_corners=False)
        new = old - shift.permute(0, 2, 3, 1)
    moved = np.dstack([(new[:, 0].numpy() + 1) * side / 2, points[..., 2:]])
    return bent, np.where(np.isnan(points), np.nan, moved)


def recolour(pixels: Tensor, rng: np.random.Generator) -> Tensor:
    """Change brightness, tint and gamma, and cover a patch of some pictures with another's pixels."""
    count, side = len(pixels), pixels.shape[-1]
    gain, gamma = rng.normal(0, _COLOUR, (2, count, 1, 1, 1))
    gain = gain + rng.normal(0, _COLOUR / 3, (count, 3, 1, 1))
    gains, gammas = (torch.from_numpy(np.exp(values)).float().to(pixels.device) for values in (gain, gamma))
    changed = (pixels.clamp(1e-3, 1) ** gammas * gains).clamp(0, 1)
    for i in np.flatnonzero(rng.random(count) < _BLANK):
        width, height = rng.integers(side // 10, side // 3, 2)
        (x, u), (y, v) = rng.integers(side - width, size=2), rng.integers(side - height, size=2)
        changed[i, :, y : y + height, x : x + width] = pixels[i - 1, :, v : v + height, u : u + width]
    return changed
