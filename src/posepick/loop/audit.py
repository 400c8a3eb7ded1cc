"""The audit sample: frames drawn at random from all footage, to grade models by.

Every frame has a fixed random key, and the sample is the frames with the lowest keys. So it is uniform at
any size, and a video added later catches up first, since its low keys are still undrawn.
"""

from zlib import crc32

import numpy as np

from posepick.project import Project, Queued, Source

ENOUGH = 30
"""Audit frames that give a useful interval. They are one pick in five until then, and one in ten after."""
CLEARANCE = 15
REASON = "audit frame, drawn at random: label it from scratch, so that it can grade the model"


def share_of(project: Project, n: int) -> int:
    """How many of the next `n` queued frames are audit frames. Small picks add up to their share."""
    audit, active = project.frames.audit(), project.runs.active()
    exposed = project.runs.exposed(active) if active and not active.model else set()
    usable = sum(frame.state != "skipped" and frame.id not in exposed for frame in audit)
    newest = max((source.stratum for source in project.sources.footage()), default=0)
    every = 5 if usable < ENOUGH or len(audit) < 2 * newest else 10
    return (n + project.frames.count_picked() % every) // every


def draw(project: Project, sources: list[Source], count: int, seed: int, own: list[Queued]) -> list[Queued]:
    """The next `count` frames of the sample, passing over those that the project already holds.

    `own` are about to be queued. No limit of a steered pick applies here.
    """
    if count == 0:
        return []
    with project.db.transaction():
        salt = project.db.setting("audit_seed", seed)
        project.db.set("audit_seed", salt)
    lowest: list[tuple[float, int, Source]] = []
    for source in sources:
        keys = np.random.default_rng([salt, crc32(source.name.encode())]).random(source.frames)
        keys[list(project.frames.spent(source))] = np.inf
        keys[[entry.frame for entry in own if entry.source.id == source.id]] = np.inf
        frames = np.argpartition(keys, min(count, source.frames) - 1)[:count]
        lowest += [(keys[frame], int(frame), source) for frame in frames if keys[frame] < np.inf]
    lowest.sort(key=lambda entry: entry[0])
    return [Queued(source, frame, REASON, audit=True) for _, frame, source in lowest[:count]]


def clearance(frames: int, audit_frames: int) -> float:
    """How far training picks keep from audit frames: less in short footage, which loses a fifth at most."""
    return min(CLEARANCE, frames / (10 * max(audit_frames, 1)))
