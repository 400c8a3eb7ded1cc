"""Measure the error signals and the tracker.

python -m benchmarks.accuracy.signals [nyu] [gate] [tracker] [speed]

The data is found through POSEPICK_SHARED (default ../shared).
"""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from benchmarks.common import SHARED, row
from posepick import formats
from posepick.core.poses import Poses
from posepick.core.presets import COCO_17
from posepick.core.skeleton import Skeleton
from posepick.signals import Recording, score
from posepick.signals.continuity import scenes, tracking_failures
from posepick.tracking import track, track_chunks

SECOND_SUBJECT = 2440
MODELS = ("deepprior", "deepprior_pp", "v2v")
BLOCK, RESAMPLES = 100, 400


def nyu_poses(name: str) -> Poses:
    points = np.load(SHARED / "data/nyu/poses.npz")[name][..., :2]
    return Poses.of(Skeleton(tuple(map(str, range(14)))), np.arange(len(points)), points)


def auroc(scores: np.ndarray, errors: np.ndarray) -> float:
    """For finding the tenth of the frames with the largest error. A tie counts half."""
    bad = errors >= np.quantile(errors, 0.9)
    return float((rankdata(scores)[bad].mean() - (bad.sum() + 1) / 2) / (~bad).sum())


def with_interval(scores: np.ndarray, errors: np.ndarray) -> str:
    """AUROC and its 95% interval, from resampled runs of frames, since neighbours are alike."""
    starts = np.random.default_rng(0).integers(len(scores), size=(RESAMPLES, len(scores) // BLOCK, 1))
    draws = ((starts + np.arange(BLOCK)) % len(scores)).reshape(RESAMPLES, -1)
    low, high = np.quantile([auroc(scores[draw], errors[draw]) for draw in draws], [0.025, 0.975])
    return f"{auroc(scores, errors):.3f} ({low:.2f}-{high:.2f})"


def nyu() -> None:
    """Each stretch is scored by itself, so nothing is learnt from the others."""
    truth = nyu_poses("truth")
    row("Frames", "Signal", *MODELS)
    for title, part, signals in (
        ("first subject", slice(SECOND_SUBJECT), ("auto", "continuity")),
        ("second subject", slice(SECOND_SUBJECT, None), ("auto", "continuity")),
        ("all", slice(None), ("auto", "continuity", "jump", "jitter", "shape")),
    ):
        for signal in signals:
            cells = []
            for model in MODELS:
                poses = nyu_poses(model)[part]
                errors = np.linalg.norm(poses.xy - truth.xy[part], axis=-1).mean(axis=1)
                cells.append(with_interval(score([poses].copy, signal=signal).score, errors))
            row(title, f"`{signal}`", *cells)


def true_videos() -> dict[str, list[Poses]]:
    return {
        name: [clip.read() for clip in formats.read(SHARED / "data" / name / "labels.json").clips]
        for name in ("campus", "horse", "hands", "actions", "flies")
    } | {"nyu": [nyu_poses("truth")]}


def dropped(poses: Poses) -> np.ndarray:
    """The frame of each pose that the continuity score's gate drops."""
    found = []
    for scene, root in scenes(Recording([poses].copy, None, True)):
        at, own = scene.at[tracking_failures(scene, root)], scene.block.own
        found.append(scene.block.frames[at[(own.start <= at) & (at < own.stop)]])
    return np.concatenate(found)


def swaps_caught(poses: Poses) -> Iterator[bool]:
    """Swap the identities of the first two subjects in every 10th frame that follows one with both."""
    for frame in np.unique(poses.frame)[::10].tolist():
        both = np.intersect1d(poses.at(frame - 1).track, poses.at(frame).track)[:2]
        if len(both) == 2:
            pair = poses[np.isin(poses.track, both)]
            swapped = replace(pair, track=np.where(pair.frame < frame, pair.track, both.sum() - pair.track))
            yield bool(np.count_nonzero(dropped(swapped) == frame) == 2)


def gate() -> None:
    row("Set", "True poses", "Dropped by the gate", "Swaps caught", "True frames that `auto` doubts")
    for name, videos in true_videos().items():
        count = sum(map(len, videos))
        caught = [hit for poses in videos for hit in swaps_caught(poses)]
        scores = [score([poses].copy) for poses in videos]
        doubted = np.mean([some.doubtful(frame) for some in scores for frame in some.frame])
        share = sum(len(dropped(poses)) for poses in videos) / count
        row(
            name, count, f"{share:.2%}", f"{sum(caught)} of {len(caught)}" if caught else "", f"{doubted:.1%}"
        )


def tracker() -> None:
    """A link joins a subject's poses in adjacent frames. The tracker gets them nameless and shuffled."""
    row("Set", "True links", "Broken")
    videos = true_videos()
    for name in ("campus", "flies"):
        links = broken = 0
        for truth in videos[name]:
            truth = truth[np.lexsort((np.random.default_rng(0).random(len(truth)), truth.frame))]
            found = track(Poses.of(truth.skeleton, truth.frame, truth.points)).track
            order = np.lexsort((truth.frame, truth.track))
            linked = (np.diff(truth.track[order]) == 0) & (np.diff(truth.frame[order]) == 1)
            links += linked.sum()
            broken += (linked & (np.diff(found[order]) != 0)).sum()
        row(name, links, broken)
    flies = formats.read(SHARED / "predictions/fly-pair/centered_pair_predictions.slp").clips[0].read()
    for title, poses in (("given", flies), ("tracked", track(flies))):
        lengths = np.sort(np.bincount(poses.track[poses.track >= 0]))[::-1]
        print(f"fly-pair, {title}: {np.count_nonzero(lengths)} identities, the longest {lengths[:3]} frames")


def generated(subjects: int, missing: float, frames: int = 50_000) -> Poses:
    rng = np.random.default_rng(0)
    walk = (
        rng.normal(0, 1, (frames, subjects, 1, 2)).cumsum(axis=0) + 300 * np.arange(subjects)[:, None, None]
    )
    points = (walk + rng.uniform(0, 100, (17, 2)) + rng.normal(0, 1, (frames, subjects, 17, 2))).reshape(
        -1, 17, 2
    )
    points[rng.random(points.shape[:2]) < missing] = np.nan
    confidence = rng.beta(20, 1, points.shape[:2])
    poses = Poses.of(COCO_17, np.arange(frames).repeat(subjects), points, confidence=confidence)
    return poses[rng.random(len(poses)) >= missing / 5]


def speed() -> None:
    """Generated poses of 17 keypoints with no identities, in chunks of 50,000 frames held in memory."""
    row("Subjects", "Points missing", "`auto`", "`continuity`", "tracker")
    for subjects, missing in ((1, 0), (1, 0.05), (2, 0.05)):
        poses = generated(subjects, missing)
        chunks = [poses.with_frames(poses.frame + 50_000 * i) for i in range(4)]
        rates = []
        for signal in ("auto", "continuity", None):
            start = time.process_time()
            if signal:
                score(chunks.copy, np.arange(200_000), signal)
            else:
                list(track_chunks(chunks))
            rates.append(f"{round(200_000 / (time.process_time() - start), -3):,.0f}")
        row(subjects, f"{missing:.0%}", *rates)
    clip = formats.read(next((SHARED / "predictions/openfield").glob("*100000.csv"))).clips[0]
    chunks = list(clip.chunks())
    start = time.process_time()
    score(chunks.copy, clip.frames)
    print(f"openfield, {len(clip.frames)} frames: {time.process_time() - start:.3f} s of processor time")


if __name__ == "__main__":
    for measure in (nyu, gate, tracker, speed):
        if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(f"\n{measure.__name__}")
            measure()
