"""Label Studio's native JSON: a list of tasks, each with its annotations and predictions."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.files import natural_key
from posepick.core.skeleton import Skeleton
from posepick.formats.declarations import Holds, Reader
from posepick.formats.frame_keys import is_partial, key_in
from posepick.formats.model import Clip, PoseFile
from posepick.formats.paths import forward
from posepick.formats.probe import Probe
from posepick.formats.reading.clips import chunked
from posepick.formats.reading.detections import BOXES_ONLY
from posepick.formats.reading.json_lists import entries, first_records, is_list_of, json_object
from posepick.formats.reading.left_out import LeftOut
from posepick.formats.reading.records import Record, as_record, needed, optional, truth
from posepick.formats.reading.subjects import coordinate, poses_of
from posepick.formats.tools.label_studio.regions import OTHER_SHAPES, SHAPES, size_of, subjects_of

_PICTURE = re.compile(r"\.(?:png|jpe?g|bmp|tiff?|webp)(?:$|[?#&])", re.IGNORECASE)
_CONTESTED = "all but the ground truth or the latest, for pictures with several annotations"
_OLDER = "all but the latest, for pictures with several predictions"
_BARE_BOXES = "boxes with no point"
_Kind = Literal["labels", "predictions"]


class _Row:
    """What a task's annotation, or its prediction, says of its picture. `passed` counts what is left out."""

    def __init__(self, task: Record, said: Record, kind: _Kind, passed: Counter[str]) -> None:
        results, sent = _results(said), sent_with(task)
        self.kind, self.ours, self.rank = kind, bool(sent), _rank(said)
        self.address = str(sent["name"]) if sent else _address(task["data"])
        self.name = f"images/{self.address}" if sent else _name(self.address)
        self.subjects = subjects_of(results, sent)
        version = said.get("model_version")
        self.model = str(version) if version and kind == "predictions" else None
        size = size_of(results, sent)
        self.tags: dict[str, object] = {"size": size} if size else {}
        if kind == "labels" and self.subjects and _is_untouched(task, said, results):
            self.tags["untouched"] = True
        kinds = [result["type"] for result in results]
        passed["shapes that are neither points nor boxes"] += sum(k.startswith(OTHER_SHAPES) for k in kinds)
        if not sent:
            used = sum(subject.box is not None for subject in self.subjects)
            passed[_BARE_BOXES] += sum(SHAPES.get(k) == "box" for k in kinds) - used


def _is_minimal(task: Record) -> bool:
    return "annotation_id" in task and "annotator" in task


def _is_config(probe: Probe) -> bool:
    return bool(re.match(r"\s*<View[\s>]", probe.text))


def _is_task(task: Record) -> bool:
    said = task.keys() & {"annotations", "completions", "predictions"}
    return _is_minimal(task) or (bool(said) and isinstance(task.get("data"), dict))


def recognises(probe: Probe) -> bool:
    return _is_config(probe) or _is_task(json_object(probe)) or is_list_of(probe, _is_task)


def read(probe: Probe) -> PoseFile:
    if _is_config(probe):
        raise PosepickError("It is a labelling config, which holds no poses. Export the project as JSON.")
    alone = json_object(probe)
    if _is_minimal(alone or first_records(probe)[0]):
        raise PosepickError("It is Label Studio's JSON-MIN, which loses the subjects. Export as JSON.")
    names: dict[str, None] = {}
    rows: dict[str, _Row] = {}
    passed: Counter[str] = Counter()
    left_out = LeftOut(probe.path, "task")
    for number, task in enumerate([alone] if alone else entries(probe.path), 1):
        with left_out.attempt(f"task {task.get('id', number) if isinstance(task, dict) else number}"):
            sent = dict.fromkeys(map(str, optional(sent_with(as_record(task)), "keypoints", list)))
            if row := _row_of(task, passed):
                rival = rows.setdefault(row.address, row)
                passed[_CONTESTED] += rival is not row and rival.kind == row.kind == "labels"
                rows[row.address] = max(row, rival, key=lambda row: (row.kind == "labels", row.rank))
            names |= sent
    if not any(row.subjects for row in rows.values()):
        left_out.sound = 0  # Tasks that nobody has reached are no sign that the file was understood.
    left_out.check()
    notes = [f"{what} ({count:,})" for what, count in passed.items() if count]
    names |= dict.fromkeys(name for row in rows.values() for s in row.subjects for name in s.points)
    if not names:
        if passed[_BARE_BOXES]:
            raise PosepickError(BOXES_ONLY)
        why = f" It has {'; '.join(notes)}." if notes else ""
        raise PosepickError(f"It holds no keypoints.{why} Label some, submit, and export again.")
    skeleton = Skeleton.from_names(names)
    told = tuple(f"{probe.path}: left out {note}." for note in notes)
    clips = tuple(_clips(skeleton, rows))
    return left_out.onto(PoseFile(probe.path, "label-studio", skeleton, clips, notes=told))


def _row_of(task: Record, passed: Counter[str]) -> _Row | None:
    """The one annotation or prediction of a task that counts."""
    key = "annotations" if "annotations" in task else "completions"  # As it was called before version 1.
    annotations = optional(task, key, list, of=dict)
    done = [each for each in annotations if not truth(each.get("was_cancelled"))]
    # A person who skipped a task has not accepted its predictions either.
    said = done if annotations else _predictions(task)
    passed["skipped tasks"] += bool(annotations) and not done
    passed["drafts that were never submitted"] += bool(task.get("drafts"))
    passed[_CONTESTED if done else _OLDER] += len(said) > 1
    if not said:
        return None
    return _Row(task, max(reversed(said), key=_rank), "labels" if done else "predictions", passed)


def _results(said: Record) -> list[Record]:
    """The regions of an annotation or a prediction, each with a `type` and a `value`."""
    return [
        result | {"type": needed(result, "type", str), "value": optional(result, "value", dict)}
        for result in needed(said, "result", list, of=dict)
    ]


def sent_with(task: Record) -> Record:
    """What our export put in a task's data; nothing for another task."""
    return optional(needed(task, "data", dict), "posepick", dict)


def _predictions(task: Record) -> list[Record]:
    """An export may list a task's predictions by their ids alone."""
    return [each for each in optional(task, "predictions", list) if isinstance(each, dict)]


def _rank(said: Record) -> tuple[object, ...]:
    return truth(said.get("ground_truth")), str(said.get("updated_at") or said.get("created_at") or "")


def _is_untouched(task: Record, said: Record, results: list[Record]) -> bool:
    """Whether an annotation is just a prediction that was offered."""
    offered = [each for each in (said.get("prediction"), *_predictions(task)) if isinstance(each, dict)]
    shapes = (_shapes(_results(each)) for each in offered if each.get("result"))
    return bool(offered) and _shapes(results) in shapes


def _shapes(results: list[Record]) -> list[str]:
    """What an annotation or a prediction says, less what the editor adds by merely saving it."""

    def facts(result: Record) -> Any:
        value = result["value"]
        sides = ("x", "y", "width", "height")[: 4 if "height" in value else 2]
        place = [round(coordinate(value[side]), 4) + 0.0 for side in sides if side in value]
        return place, value.get(result["type"]), value.get("text")

    return sorted(repr(facts(result)) for result in results)


def _address(data: Record) -> str:
    texts = [value for value in data.values() if isinstance(value, str)]
    found = [data["image"]] if isinstance(data.get("image"), str) else list(filter(_PICTURE.search, texts))
    if len(set(found)) != 1:
        raise PosepickError("Its data must name one picture, or have the key `image`.")
    return found[0]


def _name(address: str) -> str:
    """The picture's path, as it was before Label Studio served it."""
    parts = urlsplit(address)
    if parts.path.rstrip("/").endswith("/data/local-files"):
        return forward(parse_qs(parts.query)["d"][0])
    if upload := re.search(r"(?:^|/)upload/(?:[0-9]+/)?(?:[0-9a-f]{8}-)?([^/]+)$", parts.path):
        return unquote(upload[1])
    return unquote(parts.path).lstrip("/") if parts.netloc else forward(address)


def _clips(skeleton: Skeleton, rows: dict[str, _Row]) -> Iterator[Clip]:
    groups: dict[tuple[_Kind, bool, str | None], list[_Row]] = {}
    for row in sorted(rows.values(), key=lambda row: natural_key(row.name)):
        groups.setdefault((row.kind, row.ours, row.model), []).append(row)
    for (kind, ours, model), held in groups.items():
        # Our tasks ask for every subject. What another project asks for is not known.
        complete = [
            bool(key_in(row.name)) and not is_partial(row.name) and all(s.is_placed for s in row.subjects)
            for row in held
        ]
        yield Clip(
            kind,
            chunked(poses_of(skeleton, {frame: row.subjects for frame, row in enumerate(held)})),
            np.arange(len(held)),
            images=tuple(row.name for row in held),
            complete=np.array(complete) if ours and kind == "labels" else None,
            model=model,
            tags={frame: row.tags for frame, row in enumerate(held)},
        )


READER = Reader(recognises, read, holds=Holds(crowds=False, corner_origin=True))
