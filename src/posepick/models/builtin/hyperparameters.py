"""The built-in model's tuned numbers. None is saved with a model, and none changes its networks' shapes."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Hyperparameters:
    # Steps are those for 80 labelled frames. They trade error against the user's wait.
    head_steps: int = 300
    detector_steps: int = 200
    fine_tune_steps: int = 1200
    # Views are of all subjects together. Each costs a pass of the backbone, and room in the cache.
    head_views: int = 960
    detector_views: int = 400
    muon_lr: float = 0.03  # High, like the next, since a fit has only a few hundred steps.
    adam_lr: float = 0.012
    muon_decay: float = 0.3  # Strong, since a few labels are soon learnt by heart.
    backbone_lr: float = 3e-3  # Lower, since the backbone is pretrained.
    onward_lr_scale: float = 0.3  # So that a few new labels do not wipe out what the start knew.
    fine_tune_lr_scale: float = 0.5  # The head has already had its quick fit.
    fine_tune_augmentation: float = 1.7  # A whole backbone overfits sooner than a head.
    fine_tuned_zooms: tuple[float, ...] = (1, 0.87, 1.15)  # Averaged, at the cost of a pass each.
    least_presence: float = 0.05  # Low, since a point wrongly left out counts as the largest error.
    least_score: float = 0.45  # Of a subject. It trades missed subjects against false ones.
    same_subject: float = 0.12  # Poses this near, in subject sizes, are one subject that was found twice.


DEFAULTS = Hyperparameters()
