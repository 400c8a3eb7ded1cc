"""Generated recordings of a still, textured arena in which a small dark animal roams."""

import av
import numpy as np

SIZE = (160, 120)
_FLOOR = np.random.default_rng(0).integers(150, 200, (15, 20)).repeat(8, 0).repeat(8, 1).astype(np.uint8)


def path_of(frames, seed=0, speed=1.0):
    """(frames, 2) where the animal is. Each seed is another recording."""
    t = speed * np.asarray(range(frames) if isinstance(frames, int) else frames)[:, None]
    rng = np.random.default_rng(seed)
    return [80, 60] + [62, 44] * np.sin(t / rng.uniform(14, 30, 2) + rng.uniform(0, 6, 2))


def points_of(path):
    """(frames, 3, 2) the keypoints of `labs.MOUSE` on the animal."""
    return path[:, None] + [[0, -3], [-3, 3], [3, 3]]


def scene(centre, contrast=120):
    y, x = np.mgrid[: SIZE[1], : SIZE[0]]
    animal = np.nan_to_num(6 - np.hypot(x - centre[0], y - centre[1])).clip(0, 1)
    return np.dstack([(_FLOOR - contrast * animal).astype(np.uint8)] * 3)


def film(file, path, codec="libx264", *, rotation=0, contrast=120, **options):
    """A place of NaN leaves the arena empty. With `rotation` the pixels are stored turned, and tagged."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(file), "w") as container:
        stream = container.add_stream(codec, 30, options)
        stream.width, stream.height = SIZE[::-1] if rotation % 180 else SIZE
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if rotation:
            stream.set_display_rotation(rotation)
        for centre in path:
            pixels = np.ascontiguousarray(np.rot90(scene(centre, contrast), -rotation // 90))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode(None))
    return file
