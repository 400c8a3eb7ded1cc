"""Active learning for pose estimation: pick the frames worth labelling, correct them, retrain, stop.

Each command is one of the functions here. Nothing is imported until it is used, so `--help` is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from posepick.bench.compare import benchmark
    from posepick.core.errors import PosepickError, UsageError
    from posepick.core.poses import Poses, Visibility
    from posepick.core.progress import listening
    from posepick.core.skeleton import Skeleton
    from posepick.demo import run_demo
    from posepick.loop.choice import model
    from posepick.loop.evaluating import evaluate
    from posepick.loop.exporting import export
    from posepick.loop.inspecting import inspect, score
    from posepick.loop.intake import import_files
    from posepick.loop.picking import pick
    from posepick.loop.predicting import predict
    from posepick.loop.reviewing import review
    from posepick.loop.status import status
    from posepick.loop.steering import Steering
    from posepick.loop.training import train
    from posepick.loop.upkeep import relink, runs, skeleton
    from posepick.loop.withdrawing import restore, unlabel
    from posepick.project import Project
    from posepick.web import label

_HOMES = {
    "Poses": "core.poses",
    "PosepickError": "core.errors",
    "Project": "project",
    "Skeleton": "core.skeleton",
    "Steering": "loop.steering",
    "UsageError": "core.errors",
    "Visibility": "core.poses",
    "benchmark": "bench.compare",
    "evaluate": "loop.evaluating",
    "export": "loop.exporting",
    "import_files": "loop.intake",
    "inspect": "loop.inspecting",
    "label": "web",
    "listening": "core.progress",
    "model": "loop.choice",
    "pick": "loop.picking",
    "predict": "loop.predicting",
    "relink": "loop.upkeep",
    "restore": "loop.withdrawing",
    "review": "loop.reviewing",
    "run_demo": "demo",
    "runs": "loop.upkeep",
    "score": "loop.inspecting",
    "skeleton": "loop.upkeep",
    "status": "loop.status",
    "train": "loop.training",
    "unlabel": "loop.withdrawing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'posepick' has no attribute {name!r}")
    return getattr(import_module(f"posepick.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
