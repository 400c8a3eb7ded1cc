"""What the columns of a plain CSV's points say: where each is, how sure that is, and its flag."""

import numpy as np

from posepick.core.poses import Visibility
from posepick.formats.tools.plain_csv import mediapipe
from posepick.formats.tools.plain_csv.table import WORD, PlainTable


def settle_points(table: PlainTable, names: tuple[str, ...]) -> tuple[mediapipe.Units | None, list[str]]:
    """Give the table's points our confidences and flags. Returns their units if MediaPipe's, and notes."""
    x, y, _, confidence, flag, z = np.moveaxis(table.points, -1, 0)
    graded = (flag % 1 > 0).any(axis=1)
    if (flag >= Visibility.VISIBLE).any() or np.isfinite(confidence).any():
        table.fault(
            graded,
            "has a visibility between 0 and 1. Write 0, 1 or 2. If it is a confidence, call the column so.",
        )
        graded[:] = False
    has_z = bool((np.nan_to_num(z) != 0).any())
    is_marked = graded.any() or table.head.normalised
    units = mediapipe.units_of(table.points[..., :2], names, has_z=has_z, is_marked=is_marked)
    notes = []
    if graded.any() or (units and has_z and not (flag >= Visibility.VISIBLE).any()):
        # MediaPipe gives every point of a hand or a face the visibility 0.
        np.copyto(confidence, flag, where=(flag > 0) & np.isnan(confidence))
        point = np.broadcast_to(table.codes("keypoint")[:, None] + np.arange(flag.shape[1]), flag.shape)
        confidence[(flag == 0) & np.isin(point, point[flag > 0])] = 0
        flag[:] = np.nan
    if graded.any():
        notes.append("its visibility runs from 0 to 1, so it is read as a confidence")
    if units == "fractions":
        notes.append("its x and y are read as MediaPipe's, which are fractions of the picture's size")
    if has_z:
        notes.append("its z is MediaPipe's, which is no distance from the camera, and was passed over")
    if (half := np.isnan(x) != np.isnan(y)).any():
        notes.append(
            f"points with an x and no y, or a y and no x, count as not labelled ({half.sum():,}, "
            f"the first on line {table.lines[half.any(axis=1).argmax()]})"
        )
    zero = (x == 0) & (y == 0) & ((confidence == 0) | bool(units))
    undetected = zero | (x == -1) & (y == -1) & ((confidence <= 0) | bool(units))
    flag[:] = np.select([half, undetected], [Visibility.UNLABELLED, Visibility.ABSENT], _flags(flag, x))
    return units, notes


def _flags(flag: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Numbers are COCO's flags, but a file with no 2 has them for no and yes."""
    flag = flag if (flag == Visibility.VISIBLE).any() else np.where(flag == 1, Visibility.VISIBLE, flag)
    flag = np.where(flag > Visibility.VISIBLE, flag - WORD, np.nan_to_num(flag, nan=Visibility.VISIBLE))
    return np.where((flag == Visibility.UNLABELLED) & np.isfinite(x), Visibility.VISIBLE, flag)
