"""What following, tracking and smoothing are worth: python -m benchmarks.accuracy.tracks PART [SET...]

following   the error of `predict --raw`, beside that of the same model searching every frame
switches    identity switches on campus and flies, from the model's predictions
shuffled    the same from the true poses, in no order and with no identities
smoothing   the error before and after, on horse, campus and actions
nyu         the same for the published predictions of three models

The model is the built-in one, with 40 random pool labels and no teacher. Finished work is cached.
"""

import sys
from dataclasses import replace
from itertools import groupby

import numpy as np
from scipy.signal import medfilt

from benchmarks.common import OUT, SHARED, header, load_set, over_seeds, row
from posepick import models
from posepick.core.geometry import Camera
from posepick.core.metrics import evaluate, subject_sizes
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.writing.outgoing import Losses
from posepick.formats.writing.places import Places
from posepick.media import open_media
from posepick.project import parts
from posepick.tracking import track
from posepick.tracking.identities import Guidance
from posepick.tracking.tracks import Tracks

SEEDS, LABELS = range(3), 40
HOME = OUT / "tracks"
NYU_SUBJECTS = {"first": range(2440), "second": range(2440, 8252)}


def learnt(data, seed):
    return np.random.default_rng(seed).permutation(data.pool)[:LABELS]


def model_of(name, seed):
    if not (folder := HOME / f"{name}-{seed}").joinpath(models.MANIFEST).exists():
        data = load_set(name)
        model = models.create(data.skeleton)
        model.fit(data.examples(learnt(data, seed), crops=False), seed=seed)
        model.save(folder)
    return folder


def videos(data):
    """Each video that has test frames, with its labelled frames' indices."""
    for source, indices in groupby(range(len(data.frames)), lambda i: data.frames[i].source):
        if (data.split[indices := np.array(list(indices))] == "test").any():
            yield source, indices


def truth_in(data, indices):
    truth = data.truth.in_frames(indices)
    return truth.with_frames([data.frames[i].number for i in truth.frame])


def predicted(data, seed, source, indices, slowly=False):
    """From the first labelled frame to the last, as `predict` gives them. `slowly` has test frames only."""
    path = HOME / f"{data.folder.name}-{seed}-{source.stem}{'-slowly' * slowly}.npz"
    if not path.exists():
        folder, numbers = model_of(data.folder.name, seed), [data.frames[i].number for i in indices]
        frames = np.arange(numbers[0], numbers[-1] + 1)
        frames = np.array(numbers)[data.split[indices] == "test"] if slowly else frames
        model = models.load(folder) if slowly else models.kind().load_for_footage(folder, None)
        with open_media(source) as video:
            places = [models.Place(video.fingerprint, n, True) for n in frames.tolist()]
            pictures = [at.picture(lambda at=at: video.read(at.frame), None) for at in places]
            poses = model.predict(pictures, False)
        parts.write(path, poses.with_frames(frames[poses.frame]), frames)
    return parts.read(path, data.skeleton)


def tracks_of(poses, source=None):
    frames = np.arange(poses.frame.min(initial=0), poses.frame.max(initial=0) + 1)
    return Tracks(lambda: [poses], frames, None, Guidance(open_media(source).read_sound if source else None))


def joined(chunks):
    return Poses.concatenate(list(chunks))


def shuffled(poses, seed):
    order = np.lexsort((np.random.default_rng(seed).random(len(poses)), poses.frame))
    return replace(poses[order], track=np.full(len(poses), -1, np.int32), track_names=())


def errors_in(data, indices, poses):
    """(N, K) for the video's true subjects, with NaN outside the test frames."""
    tested = np.isin(data.truth.in_frames(indices).frame, data.test)
    errors = evaluate(truth_in(data, indices), poses, median_size=data.median_size).errors
    return np.where(tested[:, None], errors, np.nan)


def following(names):
    header("Set", "Searching every frame", "Following", "Change")
    for name in names or ("horse", "campus", "actions"):
        data, runs = load_set(name), []
        for seed in SEEDS:
            sides = (
                [errors_in(data, i, predicted(data, seed, s, i, slowly)) for s, i in videos(data)]
                for slowly in (True, False)
            )
            runs.append([np.nanmean(np.concatenate(side)) for side in sides])
        slow, fast = np.array(runs).T
        row(
            f"`{name}`", over_seeds(slow, ".4f"), over_seeds(fast, ".4f"), over_seeds(fast / slow - 1, "+.1%")
        )


def count_switches(truth, poses):
    """As CLEAR MOT has it: a true subject is found on another track than when it was last found."""
    found = evaluate(truth, poses)
    on, who = poses.track[found.match[found.found]], truth.track[found.found]
    return sum(np.count_nonzero(np.diff(on[who == each])) for each in np.unique(who))


def as_released(poses):
    """The release tracks nothing in its exports: the first individual is the one with the best score."""
    return replace(poses, track=Places(tuple(map(str, range(99)))).assign(poses, Losses("")))


def switch_table(names, poses_of):
    header("Set", "The release's export", "PoseFlow", "Without the video", "With the video")
    for name in names or ("campus", "flies"):
        data, counts = load_set(name), np.zeros((len(SEEDS), 4))
        for seed in SEEDS:
            for source, indices in videos(data):
                poses = poses_of(data, seed, source, indices)
                ours = (joined(tracks_of(poses, video).named()) for video in (None, source))
                sides = as_released(poses), track(poses), *ours
                counts[seed] += [count_switches(truth_in(data, indices), side) for side in sides]
        row(f"`{name}`", *(", ".join(f"{count:.0f}" for count in side) for side in counts.T))


def median_filtered(poses):
    """DeepLabCut's `filterpredictions` by default: SciPy's `medfilt` over 5 frames of each column."""
    points = poses.points.copy()
    for rows in (poses.track == each for each in np.unique(poses.track)):
        at = poses.frame[rows] - poses.frame[rows][0]
        table = np.full((at[-1] + 1, *points.shape[1:]), np.nan)
        table[at] = points[rows]
        filtered = np.apply_along_axis(medfilt, 0, np.pad(table, ((2, 2), (0, 0), (0, 0)), "edge"), 5)[2:-2][
            at
        ]
        points[rows] = np.where(
            np.isnan(filtered + points[rows]).any(-1, keepdims=True), points[rows], filtered
        )
    return replace(poses, points=points)


def speeds(truth, sizes):
    """(N,) how far each true subject's points move from the frame before."""
    result = np.full(len(truth), np.nan)
    for rows in (np.flatnonzero(truth.track == each) for each in np.unique(truth.track)):
        steps = np.ma.masked_invalid(np.linalg.norm(np.diff(truth.xy[rows], axis=0), axis=-1)).mean(axis=1)
        result[rows[1:]] = np.where(np.diff(truth.frame[rows]) == 1, steps.filled(np.nan), np.nan)
    return result / sizes


def changes(raw, smoothed, filtered, speed):
    """Of the mean error by smoothing and by the median filter: in all frames, and in the fastest tenth."""
    speed = np.where(np.isfinite(raw).any(axis=1), speed, np.nan)
    fast = speed >= np.nanquantile(speed, 0.9)
    return [
        np.nanmean(side[rows]) / np.nanmean(raw[rows]) - 1
        for side in (smoothed, filtered)
        for rows in (..., fast)
    ]


SMOOTHING = "Raw error", "Smoothed", "In the fastest tenth", "Median filter", "In the fastest tenth"


def smoothing(names):
    header("Set", *SMOOTHING)
    for name in names or ("horse", "campus", "actions"):
        data, runs = load_set(name), []
        for seed in SEEDS:
            found = []
            for source, indices in videos(data):
                tracks, truth = (
                    tracks_of(raw := predicted(data, seed, source, indices), source),
                    truth_in(data, indices),
                )
                sides = raw, joined(tracks.smoothed()), median_filtered(joined(tracks.named()))
                speed = speeds(truth, subject_sizes(truth, data.median_size))
                found.append([*(errors_in(data, indices, side) for side in sides), speed])
            columns = list(map(np.concatenate, zip(*found, strict=True)))
            runs.append([np.nanmean(columns[0]), *changes(*columns)])
        error, *rest = np.array(runs).T
        row(f"`{name}`", over_seeds(error, ".4f"), *(over_seeds(each, "+.1%") for each in rest))


def nyu(names):
    arrays, camera = np.load(SHARED / "data/nyu/poses.npz"), Camera(588.03, -587.07, 320, 240)
    skeleton = Skeleton(tuple(map(str, range(14))))
    header("Subject", "Model", *SMOOTHING)
    for subject in names or NYU_SUBJECTS:
        frames = np.array(NYU_SUBJECTS[subject])
        truth = Poses.of(skeleton, frames, arrays["truth"][frames], track=0)
        for model in ("deepprior", "deepprior_pp", "v2v"):
            raw = Poses.of(skeleton, frames, arrays[model][frames], track=0)
            sides = raw, joined(tracks_of(raw).smoothed()), median_filtered(raw)
            errors = [
                np.linalg.norm(camera.to_space(side.points) - camera.to_space(truth.points), axis=-1)
                for side in sides
            ]
            cells = (f"{each:+.1%}" for each in changes(*errors, speeds(truth, 1)))
            row(subject, f"`{model}`", f"{errors[0].mean():.2f} mm", *cells)


PARTS = {
    "following": following,
    "switches": lambda names: switch_table(names, predicted),
    "shuffled": lambda names: switch_table(names, lambda data, seed, _, i: shuffled(truth_in(data, i), seed)),
    "smoothing": smoothing,
    "nyu": nyu,
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in PARTS:
        sys.exit(__doc__)
    PARTS[sys.argv[1]](sys.argv[2:])
