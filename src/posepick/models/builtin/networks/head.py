"""The keypoint head: in a crop, every cell votes for where each keypoint is, with a weight."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from posepick.core.poses import Visibility
from posepick.models.builtin.networks.compute import compute
from posepick.models.builtin.networks.neck import CELL, Neck, cell_centres
from posepick.models.builtin.pose_model import CROP, MARGIN

GRID = CROP // CELL
_WIDTH = 64
EMBEDDING_LENGTH = 128
"""The most channels that the backbone's middle stage has. Shorter vectors are padded with zeros."""
_SIGMA = 0.75
"""Of the target heatmap, in cells."""
_NEAR = 0.1 * GRID / MARGIN
"""A tenth of the subject's size, in cells."""


class HeadOutput(NamedTuple):
    """What the head reads from N crops."""

    points: np.ndarray
    """(N, K, 2 or 3): x and y in the crop's pixels, and depth behind the near surface in crop widths."""
    presence: np.ndarray
    """(N, K) the chance that the point is there to be placed."""
    agreement: np.ndarray
    """(N, K) the share of the votes that lie near the point."""
    maps: np.ndarray
    embeddings: np.ndarray
    """(N, K, 2, EMBEDDING_LENGTH) the backbone's middle stage and the neck's map, under each heatmap."""


class KeypointHead(nn.Module):
    taught: Tensor
    """(K,) whether a label has ever placed the keypoint."""

    def __init__(self, channels: Sequence[int], keypoints: int, dims: int) -> None:
        super().__init__()
        self.dims = dims
        self.neck = Neck(channels, _WIDTH, centred=True)
        self.votes = nn.Conv2d(_WIDTH, (1 + dims) * keypoints, 1)
        self.absent = nn.Linear(_WIDTH, keypoints)
        for parameter in (*self.votes.parameters(), *self.absent.parameters()):
            nn.init.zeros_(parameter)
        self.register_buffer("taught", torch.zeros(keypoints, dtype=torch.bool))

    @torch.no_grad()
    def inherit(self, other: "KeypointHead", order: np.ndarray) -> None:
        """Take over from `other`, where our keypoints have the indices `order`, or -1 if they are new."""
        self.neck.load_state_dict(other.neck.state_dict())
        ours, theirs = np.flatnonzero(order >= 0).tolist(), order[order >= 0].tolist()
        for mine, given in zip(self._by_keypoint(), other._by_keypoint(), strict=True):
            mine[:, ours] = given[:, theirs].cpu()

    def _by_keypoint(self) -> list[Tensor]:
        """Views of all that it holds for each keypoint, with the keypoints along their second axis."""
        tensors = (self.taught, *self.absent.parameters(), *self.votes.parameters())
        return [tensor.unflatten(0, (-1, len(self.taught))) for tensor in tensors]

    def forward(self, stages: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Log weights (N, K, cells), votes in cells (N, dims, K, cells), the logit of presence (N, K), and
        the neck's map."""
        with compute().autocast():
            fine, overall = self.neck(stages)
            out, absent = self.votes(fine), self.absent(overall)
        out = out.to(torch.float32, memory_format=torch.contiguous_format).flatten(2)
        logits, offsets = out.unflatten(1, (1 + self.dims, -1)).split([1, self.dims], dim=1)
        logits = logits.squeeze(1)
        total = logits.logsumexp(dim=-1)
        centres = functional.pad(cell_centres(GRID, GRID, out.device), (0, 0, 0, self.dims - 2))
        return logits - total[..., None], offsets + centres[:, None], total - 4 - absent.float(), fine

    def loss(self, stages: Sequence[Tensor], points: np.ndarray, visibility: np.ndarray) -> Tensor:
        """`points` are in the units of `HeadOutput.points`, NaN where not known."""
        log_weights, votes, presence, _ = self(stages)
        device = votes.device
        scaled = (points * (1 / CELL, 1 / CELL, GRID))[..., : self.dims].astype(np.float32)
        truth = torch.from_numpy(scaled).to(device).transpose(1, 2)[..., None]
        known, truth = truth.isfinite(), truth.nan_to_num()
        placed = known[:, 0, :, 0]
        away = truth[:, :2] - torch.arange(GRID, device=device) - 0.5
        lines = (-(away**2) / (2 * _SIGMA**2)).softmax(-1)
        lines = lines * (lines > 1e-4)  # denormal numbers are very slow
        target = (lines[:, 1, :, :, None] * lines[:, 0, :, None, :]).flatten(2)
        misses = votes - truth
        spread = (target[:, None] * misses.abs()).sum(-1)
        voting = spread + 0.3 * (log_weights.exp()[:, None] * misses).sum(-1).abs()
        place = (voting * known[..., 0]).sum(1) - (target * log_weights).sum(-1)
        stated = torch.from_numpy(visibility != Visibility.UNLABELLED).to(device)
        there = functional.binary_cross_entropy_with_logits(presence, placed.float(), stated.float())
        return (place * placed).sum() / placed.sum().clamp_min(1) + there

    def locate(self, stages: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        """Points in cells, their presence and agreement, the votes' weights, and the neck's map.

        Each point is the weighted geometric median of its votes, which has the least expected distance.
        """
        log_weights, votes, presence, fine = self(stages)
        weights = shares = log_weights.clamp_min(-30).exp()
        for _ in range(5):
            point = (shares[:, None] * votes).sum(-1, keepdim=True)
            squares = (votes[:, :2] - point[:, :2]).square().sum(1)
            shares = weights * (squares + 0.1).rsqrt()
            shares = shares / shares.sum(-1, keepdim=True)
        agreement = (weights * (-squares / (2 * _NEAR**2)).clamp_min(-30).exp()).sum(-1)
        return point[..., 0].transpose(1, 2), presence.sigmoid() * self.taught, agreement, weights, fine

    @torch.no_grad()
    def read(self, stages: Sequence[Tensor], heatmaps: bool) -> HeadOutput:
        """Without `heatmaps`, the rows of `maps` and `embeddings` are empty."""
        *found, weights, fine = self.locate(stages)
        points, presence, agreement = (values.cpu().numpy() for values in found)
        points = points * np.array([CELL, CELL, 1 / GRID])[: self.dims]
        if not heatmaps:
            return HeadOutput(points, presence, agreement, *np.zeros((2, len(points), 0)))
        seen, own = (weights @ values.flatten(2).transpose(1, 2).float() for values in (stages[1], fine))
        kinds = functional.normalize(seen, dim=-1), own
        embeddings = torch.stack([functional.pad(v, (0, EMBEDDING_LENGTH - v.shape[-1])) for v in kinds], 2)
        maps = weights.unflatten(-1, (GRID, GRID))
        return HeadOutput(points, presence, agreement, maps.cpu().numpy(), embeddings.cpu().numpy())
