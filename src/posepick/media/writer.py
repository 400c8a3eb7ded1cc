"""Writing frames as an H.264 MP4."""

from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Self

import av
import numpy as np

from posepick.core.errors import UsageError
from posepick.core.files import replacing


class VideoWriter:
    """`with VideoWriter(path, fps) as video: video.write(rgb)`. The file appears if the block succeeds."""

    def __init__(self, path: Path | str, fps: float) -> None:
        self.path = Path(path)
        if not 0.001 <= fps <= 100_000:
            raise UsageError(f"{self.path} cannot have {fps} frames a second. Give 0.001 to 100,000.")
        self._rate = Fraction(float(fps)).limit_denominator(1001)
        self._count = 0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            scratch = stack.enter_context(replacing(self.path))
            self._container = stack.enter_context(
                av.open(f"file:{scratch.absolute()}", "w", "mp4", container_options={"movflags": "faststart"})
            )
            self._stream = self._container.add_stream(
                "libx264", self._rate, {"crf": "18", "preset": "veryfast"}
            )
            self._stack = stack.pop_all()
        return self

    def write(self, rgb: np.ndarray) -> None:
        """Add an (H, W, 3) uint8 frame, of the same size as the first."""
        height, width = rgb.shape[:2]
        stream = self._stream
        if not self._count:
            stream.width, stream.height = width, height
            # 4:2:0 plays everywhere but cannot have an odd side.
            stream.pix_fmt = "yuv444p" if width % 2 or height % 2 else "yuv420p"
            stream.codec_context.colorspace = 6  # BT.601, as converted; untagged HD would play as BT.709.
        elif (width, height) != (stream.width, stream.height):
            raise UsageError(
                f"{self.path} is {stream.width}x{stream.height} but frame {self._count} is {width}x{height}. "
                "Give every frame the same size."
            )
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24")
        frame.pts = self._count
        self._container.mux(stream.encode(frame))
        self._count += 1

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if kind is not None:
            self._stack.__exit__(kind, error, trace)
            return
        with self._stack:
            if not self._count:
                raise UsageError(f"{self.path} was given no frames. Write at least one.")
            self._container.mux(self._stream.encode(None))
