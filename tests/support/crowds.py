"""Generated subjects that cross, touch, vanish and return, and how well they were told apart."""

from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw

from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.media import VideoWriter

BUG = Skeleton.from_names(["head", "left_leg", "right_leg", "tail"], [("head", "tail")])
SHAPE = np.array([20, -10j, 10j, -20])
COLOURS = ("#d02020", "#2040d0", "#20a020", "#202020")
SIZE = (320, 240)


def line(*stops):
    """(frames,) complex places through (frame, x, y) stops."""
    frames, x, y = np.array(stops, float).T
    every = np.arange(frames[-1] + 1)
    return np.interp(every, frames, x) + 1j * np.interp(every, frames, y)


def roaming(subjects, frames, seed, pace=40):
    """(subjects, frames) places on smooth paths that often cross."""
    rng = np.random.default_rng(seed)
    periods, phases = rng.uniform(0.6, 1.6, (2, subjects, 1)) * pace, rng.uniform(0, 7, (2, subjects, 1))
    x, y = np.sin(np.arange(frames) / periods + phases)
    return 160 + 130 * x + 1j * (120 + 90 * y)


def bugs(paths, noise=0.0, seed=0):
    """The true poses, all facing right. A place of NaN is an absence."""
    paths = np.array(paths)
    frame, who = np.nonzero(np.isfinite(paths.T))
    places = paths.T[frame, who][:, None] + SHAPE
    points = np.stack([places.real, places.imag], -1)
    points += np.random.default_rng(seed).normal(0, noise, points.shape)
    return Poses.of(
        BUG, frame, points, track=who, track_names=list("abcdefghij"[: len(paths)]), confidence=0.9
    )


def shuffled(poses, seed=0):
    """As a model gives them: with no identities, in no order."""
    order = np.lexsort((np.random.default_rng(seed).random(len(poses)), poses.frame))
    return replace(poses[order], track=np.full(len(poses), -1, np.int32), track_names=())


def picture(truth, frame):
    image = Image.new("RGB", SIZE, "#c8c8c8")
    there = truth.at(frame)
    for (x, y), who in zip(there.xy.mean(axis=1), there.track, strict=True):
        ImageDraw.Draw(image).ellipse((x - 21, y - 11, x + 21, y + 11), COLOURS[who])
    return np.asarray(image)


def followers(truth, tracked, apart=25):
    """For each true subject, the tracks that it was on in turn, while no other was near."""
    found = {name: [] for name in truth.track_names}
    for frame, there in truth.by_frame():
        ours, centres = tracked.at(frame), there.xy.mean(axis=1)
        for centre, who in zip(centres, there.track, strict=True):
            distance = np.linalg.norm(np.nanmean(ours.xy, axis=1) - centre, axis=1)
            if (np.linalg.norm(centres - centre, axis=1) < apart).sum() == 1 and (distance < 8).any():
                name, so_far = ours.track_names[ours.track[distance.argmin()]], found[truth.track_names[who]]
                so_far += [name] * (so_far[-1:] != [name])
    return found


def switches(truth, tracked):
    return sum(len(names) - 1 for names in followers(truth, tracked).values())


def meeting(turn_back):
    """Two subjects meet head on and lie on one spot for a while, so motion cannot tell who leaves where."""
    a = line((0, 40, 100), (40, 160, 100), (70, 160, 100), (110, 40 if turn_back else 280, 100))
    return [a, 320 - a.real + 100j]


def film(path, truth):
    with VideoWriter(path, 25) as video:
        for frame in range(truth.frame[-1] + 1):
            video.write(picture(truth, frame))
    return path
