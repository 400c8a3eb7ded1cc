"""VATL4Pose: Taketsugu and Ukita, "Active Transfer Learning for Efficient Video-Specific Human Pose
Estimation"."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from posepick.core.ap import oks
from posepick.core.errors import UsageError
from posepick.core.geometry import longer_side, nan_mean
from posepick.core.matching import pairs_within
from posepick.core.poses import Poses
from posepick.strategies.baselines.candidates import even_sample
from posepick.strategies.baselines.distance import clusters_of
from posepick.strategies.baselines.heat import require_heatmaps
from posepick.strategies.pool import Choice, Footage, Pool
from posepick.strategies.shortlist import batches

_FILE = "vatl.json"
_LAYERS = (24, 4, 24)
_STEPS = 300


@dataclass(frozen=True)
class Vatl:
    weight: float = 1.0
    """λ, with distances as shares of the largest. The paper has 0.01 on one set and 1000 on another."""

    def configured(self, settings: Mapping[str, str]) -> "Vatl":
        text = settings.get("lambda", "")
        if len(settings) > 1 or not text.replace(".", "", 1).isdecimal():
            raise UsageError("`vatl` has one setting, a number of 0 or more, as in vatl:lambda=0.01.")
        return Vatl(float(text))

    def __call__(self, pool: Pool, n: int, rng: np.random.Generator) -> list[Choice]:
        """Again and again the largest (1 - G) distance + λ G uncertainty. G is the last batch's mean OKS."""
        require_heatmaps(pool, "vatl")
        if (n := min(n, int(pool.sizes().sum()))) == 0:
            return []
        sample = even_sample(pool, n, rng)
        change, rows, parts = np.zeros(len(sample)), [], []
        for footage, batch in batches(pool, sample):
            poses, changes = _heatmap_change(footage, sample.frame[batch])
            rows.append(batch[np.searchsorted(sample.frame[batch], poses.frame)])
            np.maximum.at(change, rows[-1], changes)
            parts.append(poses.xy)
        labels = [known.xy for footage in pool.footage if (known := footage.labels()) is not None]
        oddness = np.zeros(len(sample))
        np.maximum.at(oddness, np.concatenate(rows), _unnaturalness(labels, np.concatenate(parts), rng))
        uncertainty, trust = _unit(_unit(change) + _unit(oddness)), _last_oks(pool)

        clusters = clusters_of(pool, sample, rng)
        scale = float(clusters.distance.max()) or 1.0
        free, choices = np.ones(len(sample), bool), []
        for rank in range(n):
            far = np.sqrt(clusters.distance / scale) if np.isfinite(scale) else np.zeros(len(sample))
            row = int(np.where(free, (1 - trust) * far + self.weight * trust * uncertainty, -1).argmax())
            clusters.add(clusters.items[[row]])
            free[row] = False
            if not np.isfinite(scale):
                scale = float(clusters.distance.max()) or 1.0
            reason = f"uncertainty {uncertainty[row]:.2f}, distance {far[row]:.2f} from the labels"
            choices.append(sample.choice(row, 1 - rank / n, reason))
        batch_now = []
        for choice in choices:
            poses = pool.footage[choice.footage].heatmaps(np.array([choice.frame])).poses
            batch_now.append((pool.key_of(choice.footage), choice.frame, poses.to_records()))
        pool.state[_FILE] = json.dumps(batch_now).encode()
        return choices


vatl = Vatl()


def _heatmap_change(footage: Footage, frames: np.ndarray) -> tuple[Poses, np.ndarray]:
    """The frames' subjects, and the mean L1 change of each one's heatmaps to itself in the frames beside."""
    line = np.union1d(footage.open_frames(), footage.taken_frames())
    at = np.searchsorted(line, frames)
    heat = footage.heatmaps(line[np.unique(np.concatenate([at - 1, at, at + 1]).clip(0, len(line) - 1))])
    place, centre = np.searchsorted(line, heat.poses.frame), heat.windows[:, :2] + heat.windows[:, 2:] / 2
    own = np.flatnonzero(np.isin(place, at))
    changes = np.full((2, len(own)), np.nan)
    for side, step in enumerate((-1, 1)):
        i, j = pairs_within(place[own] + step, place)
        order = np.lexsort((np.linalg.norm(centre[own[i]] - centre[j], axis=1), i))
        nearest = order[np.unique(i[order], return_index=True)[1]]
        i, j = i[nearest], j[nearest]
        changes[side, i] = np.abs(heat.maps[own[i]] - heat.maps[j]).sum(axis=(2, 3)).mean(axis=1)
    return heat.poses[own], np.nan_to_num(nan_mean(changes, 0))


def _unnaturalness(labels: list[np.ndarray], predicted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each predicted pose's error in a small autoencoder that Adam fits to the labelled poses."""
    known, unknown = _centred(np.concatenate([predicted[:0], *labels])), _centred(predicted)
    if not len(known):
        return np.zeros(len(unknown))
    sizes = (known.shape[1], *_LAYERS, known.shape[1])
    weights = [rng.normal(size=(a + 1, b)) / np.sqrt(a + 1) for a, b in pairwise(sizes)]
    means, squares = [0 * w for w in weights], [0 * w for w in weights]

    def forward(values: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        inputs: list[np.ndarray] = []
        for weight in weights:
            inputs.append(np.column_stack([np.tanh(values) if inputs else values, np.ones(len(values))]))
            values = inputs[-1] @ weight
        return inputs, values

    for step in range(1, _STEPS + 1):
        batch = known[rng.integers(len(known), size=64)]
        inputs, output = forward(batch)
        slope = (output - batch) / len(batch)
        for layer in reversed(range(len(weights))):
            gradient = inputs[layer].T @ slope
            slope = (slope @ weights[layer].T * (1 - inputs[layer] ** 2))[:, :-1]
            means[layer] += 0.1 * (gradient - means[layer])
            squares[layer] += 0.01 * (gradient**2 - squares[layer])
            weights[layer] -= 0.01 * means[layer] / (np.sqrt(squares[layer] / (1 - 0.99**step)) + 1e-8)
    return ((forward(unknown)[1] - unknown) ** 2).mean(axis=1)


def _centred(points: np.ndarray) -> np.ndarray:
    sizes = np.fmax(longer_side(points), 1)[:, None, None]
    scaled = np.nan_to_num((points - nan_mean(points, 1)[:, None]) / sizes)
    return scaled.reshape(len(points), 2 * points.shape[1])


def _unit(values: np.ndarray) -> np.ndarray:
    return (values - values.min()) / (np.ptp(values) or 1)


def _last_oks(pool: Pool) -> float:
    """Of the last batch's predictions, against the labels that it has got since. With none, 0."""
    found: list[float] = []
    labels = {pool.key_of(index): footage.labels() for index, footage in enumerate(pool.footage)}
    for key, frame, records in json.loads(pool.state.get(_FILE) or b"[]"):
        if (known := labels.get(key)) is not None:
            truth, predicted = known.at(frame), Poses.from_records(known.skeleton, frame, records)
            truth = truth[np.flatnonzero(truth.placed.any(axis=1))]
            i, j = pairs_within(truth.frame, predicted.frame)
            best = np.zeros(len(truth))
            np.maximum.at(best, i, oks(truth, predicted, i, j))
            found += best.tolist()
    return float(np.mean(found)) if found else 0.0
