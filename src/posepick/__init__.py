"""Active learning for pose estimation: pick the frames worth labelling, correct them, retrain, stop.

Each command is one of the functions here. Nothing is imported until it is used, so `--help` is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from posepick.bench.compare import benchmark
    from posepick.bench.results import Benchmark
    from posepick.core.errors import PosepickError, UsageError
    from posepick.core.poses import Poses, Visibility
    from posepick.core.progress import listening
    from posepick.core.skeleton import Skeleton
    from posepick.demo import run_demo
    from posepick.demo.rounds import Demo
    from posepick.loop.evaluation.reviewing import Reviewed, review
    from posepick.loop.evaluation.status import Status, status
    from posepick.loop.exporting.export import Exported, export
    from posepick.loop.files.evaluating import Evaluated, evaluate
    from posepick.loop.files.inspecting import Scored, inspect, score
    from posepick.loop.files.loading import load_poses
    from posepick.loop.importing.import_files import Imported, import_files
    from posepick.loop.modelling.model_choice import Chosen, model
    from posepick.loop.modelling.predicting import Predicted, predict
    from posepick.loop.modelling.training import Trained, train
    from posepick.loop.picking.pick import Pick, Picked, pick
    from posepick.loop.picking.steering import Steering
    from posepick.loop.upkeep import Relinked, RunInfo, relink, runs, skeleton
    from posepick.loop.withdrawing import Unlabelled, restore, unlabel
    from posepick.project import Project
    from posepick.web import label
    from posepick.web.page import Page

__version__ = "0.2.0"
__all__ = [
    "Benchmark",
    "Chosen",
    "Demo",
    "Evaluated",
    "Exported",
    "Imported",
    "Page",
    "Pick",
    "Picked",
    "PosepickError",
    "Poses",
    "Predicted",
    "Project",
    "Relinked",
    "Reviewed",
    "RunInfo",
    "Scored",
    "Skeleton",
    "Status",
    "Steering",
    "Trained",
    "Unlabelled",
    "UsageError",
    "Visibility",
    "benchmark",
    "evaluate",
    "export",
    "import_files",
    "inspect",
    "label",
    "listening",
    "load_poses",
    "model",
    "pick",
    "predict",
    "relink",
    "restore",
    "review",
    "run_demo",
    "runs",
    "score",
    "skeleton",
    "status",
    "train",
    "unlabel",
]
_HOMES = {
    "bench.compare": ["benchmark"],
    "bench.results": ["Benchmark"],
    "core.errors": ["PosepickError", "UsageError"],
    "core.poses": ["Poses", "Visibility"],
    "core.progress": ["listening"],
    "core.skeleton": ["Skeleton"],
    "demo": ["run_demo"],
    "demo.rounds": ["Demo"],
    "loop.evaluation.reviewing": ["Reviewed", "review"],
    "loop.evaluation.status": ["Status", "status"],
    "loop.exporting.export": ["Exported", "export"],
    "loop.files.evaluating": ["Evaluated", "evaluate"],
    "loop.files.inspecting": ["Scored", "inspect", "score"],
    "loop.files.loading": ["load_poses"],
    "loop.importing.import_files": ["Imported", "import_files"],
    "loop.modelling.model_choice": ["Chosen", "model"],
    "loop.modelling.predicting": ["Predicted", "predict"],
    "loop.modelling.training": ["Trained", "train"],
    "loop.picking.pick": ["Pick", "Picked", "pick"],
    "loop.picking.steering": ["Steering"],
    "loop.upkeep": ["Relinked", "RunInfo", "relink", "runs", "skeleton"],
    "loop.withdrawing": ["Unlabelled", "restore", "unlabel"],
    "project": ["Project"],
    "web": ["label"],
    "web.page": ["Page"],
}

if not TYPE_CHECKING:  # A type checker that saw `__getattr__` would accept any misspelt name.

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"posepick.{home}"), name)
        raise AttributeError(f"module 'posepick' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
