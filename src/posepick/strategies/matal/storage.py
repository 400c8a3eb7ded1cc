"""A team as a file: NumPy's .npz, with plain arrays and a JSON header. Nothing in it is a pickle."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass

import numpy as np

from posepick.core.errors import PosepickError
from posepick.strategies.matal.team import PARAMETERS, Team, with_model_inputs

FORMAT_VERSION = 2
_MOST_BYTES = 50_000_000
_DAMAGE = (ValueError, LookupError, TypeError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class SavedTeam:
    team: Team
    meta: Team
    """Where the next training starts."""
    labels: int
    """How many labelled frames it was last trained on."""
    recipe: dict[str, object]
    """The settings that it was trained with."""

    def to_bytes(self) -> bytes:
        header = json.dumps({"format": FORMAT_VERSION, "labels": self.labels, "recipe": self.recipe})
        file = io.BytesIO()
        np.savez(file, header=np.array(header), team=self.team.weights, meta=self.meta.weights)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, name: str, remedy: str = "Give another file") -> "SavedTeam":
        """`name` is the file's. It and `remedy` are for messages."""
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                    raise ValueError("it is too large")
            with np.load(io.BytesIO(content), allow_pickle=False) as file:
                header = json.loads(str(file["header"]))
                version = header["format"]
                if version not in (1, FORMAT_VERSION):
                    raise ValueError(f"it has format {version}, and this posepick reads {FORMAT_VERSION}")
                team, meta = (file[key].astype(np.float32) for key in ("team", "meta"))
            if version == 1:
                team, meta = with_model_inputs(team), with_model_inputs(meta)
            if not (team.size and team.shape == meta.shape == (len(team), PARAMETERS)):
                raise ValueError("its weights have the wrong shape")
            if not np.isfinite([team, meta]).all():
                raise ValueError("some of its weights are not numbers")
            return cls(Team(team), Team(meta), int(header["labels"]), dict(header["recipe"]))
        except _DAMAGE as error:
            raise PosepickError(f"{name} is not a MATAL team: {error}. {remedy}.") from error
