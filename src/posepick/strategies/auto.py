"""The default: the frames whose labels would lie nearest to the most that the model is unsure of."""

from dataclasses import dataclass, replace

import numpy as np

from posepick.strategies.cover import Step, Subjects, cover
from posepick.strategies.pool import Choice, Pool
from posepick.strategies.scenes import scenes_of
from posepick.strategies.shortlist import Sample, all_taken, in_order, open_sample
from posepick.strategies.subjects import by_embeddings, by_pose, worth

_REFERENCES = 30
_BARE = 0.25
"""The content of a scene with nothing in it. It is near every frame, yet its label teaches little."""


@dataclass(frozen=True)
class Auto:
    """An experiment can register one with other numbers as a strategy of its own."""

    candidates: int = 4000
    """Predicted frames that are compared by pose, which needs no decoding."""
    looked_at: int = 1000
    """Of those, the frames that a model with features looks at."""
    unseen: int = 400
    """Frames that are decoded where there are no predictions."""
    empty: int = 100
    """Frames that are decoded of those in which the model found nobody."""
    missed: int = 5
    """The worth of such a frame if something is in it, against 1 for any other frame."""
    taken: int = 400
    """Labelled and queued frames that new picks are compared with."""
    gap: int = 15
    """Frames between two picks, where the footage is long enough to allow it."""

    def __call__(self, pool: Pool, n: int, rng: np.random.Generator) -> list[Choice]:
        """Cover the predicted subjects, and share the picks with the frames that have none."""
        total = int(pool.sizes().sum())
        if (n := min(n, total)) == 0:
            return []
        sample = open_sample(pool, n, max(self.candidates, 6 * n), max(self.unseen, 3 * n), rng)
        every_taken = all_taken(pool)
        taken, marks = every_taken.at_most(self.taken, rng), every_taken.time
        gap = min(self.gap, total / (4 * (n + len(taken))))

        predicted, unseen = sample[~np.isnan(sample.error_score)], sample[np.isnan(sample.error_score)]
        if pool.has_features:
            predicted = _thinned(predicted, worth(predicted), max(self.looked_at, 3 * n), rng)
        steps, seen, subjects = list[Step](), np.zeros(len(predicted), bool), None
        if len(predicted):
            both = in_order(predicted, taken)
            subjects = by_embeddings(pool, both) if pool.has_features else by_pose(pool, both, rng)
            seen = np.isin(predicted.time, subjects.time)
        empty = _thinned(predicted[~seen], worth(predicted)[~seen], max(self.empty, 3 * n), rng)
        if len(blank := in_order(unseen, empty)):
            frames, share = _among_blank(pool, blank, predicted[seen], taken, self.missed, rng)
            count = max(round(n * share), n - int(seen.sum()))
            found = cover(frames, np.isin(frames.time, taken.time), count, gap, marks)
            steps = [replace(step, share=step.share * share) for step in found]
        if subjects is not None:
            marks = np.union1d(marks, np.array([step.time for step in steps], np.int64))
            steps += cover(subjects, np.isin(subjects.time, taken.time), n - len(steps), gap, marks)
        choices = _explained(pool, sample, steps, total, len(taken) > 0)
        return sorted(choices, key=lambda choice: -choice.score)


auto = Auto()


def _thinned(sample: Sample, worths: np.ndarray, limit: int, rng: np.random.Generator) -> Sample:
    """Priority sampling (Duffield et al. 2007): worthy frames stay, and the rest stand for those that go."""
    if len(sample) <= limit:
        return sample
    expected = sample.weight * worths
    priority = expected / (1 - rng.random(len(sample)))
    order = np.argsort(-priority)
    weight = sample.weight * np.maximum(1, priority[order[limit]] / expected)
    return replace(sample, weight=weight)[np.sort(order[:limit])]


def _among_blank(
    pool: Pool, blank: Sample, seen: Sample, taken: Sample, missed: int, rng: np.random.Generator
) -> tuple[Subjects, float]:
    """The frames with no predicted subject, described for `cover`, and the share of the picks due to them.

    Some frames that are `seen` to hold one are decoded too, to tell a missed subject from an empty scene.
    """
    empty = ~np.isnan(blank.error_score)
    near = seen[np.isin(seen.footage, blank.footage[empty])]
    references = near[rng.permutation(len(near))[: max(_REFERENCES, empty.sum() // 2)]]
    every = in_order(blank, references, taken[np.isin(taken.footage, blank.footage) | (len(seen) == 0)])
    embeddings, content = scenes_of(pool, every, rng)
    is_blank = np.isin(every.time, blank.time)
    expected = float(blank.weight @ np.where(empty, missed * (2 * (content[is_blank] - _BARE)).clip(0, 1), 1))
    share = expected / (expected + seen.weight.sum()) if len(seen) else 1.0
    filled, need = content[:, None] > _BARE, (content * every.weight)[:, None]
    frames = Subjects(every.time, embeddings[:, None], filled, need, every.weight)
    return frames[is_blank | np.isin(every.time, taken.time)], share


def _explained(pool: Pool, sample: Sample, steps: list[Step], total: int, any_taken: bool) -> list[Choice]:
    by_time = {step.time: step for step in steps}
    chosen = sample[np.isin(sample.time, list(by_time))]
    others = "the frames labelled or queued" if any_taken else "the other picks"
    scored, choices = chosen.error_score > 0, []
    for index, rows in chosen.by_footage():
        scores = pool.footage[index].scores("auto")
        for row, time in zip(rows, chosen.time[rows].tolist(), strict=True):
            frame, step = int(chosen.frame[row]), by_time[time]
            if scores is not None and pool.skeleton and scored[row] and scores.doubtful(frame):
                reason = scores.reason(frame, pool.skeleton)
                choices.append(Choice(index, frame, step.share, reason, scores.suspects(frame)))
                continue
            part = min(step.weight / total, 1)
            extent = f"stands for {part:.0%} of the footage" if part >= 0.01 else "a rare view"
            choices.append(Choice(index, frame, step.share, f"{extent}, unlike {others}"))
    return choices
