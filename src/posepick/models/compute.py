"""Where the model runs, and in what precision."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import torch

M = TypeVar("M", bound=torch.nn.Module)
_MOST_LANES = 4
"""More threads than this would wait for Python's lock."""


@dataclass(frozen=True)
class Compute:
    device: torch.device
    dtype: torch.dtype
    """bfloat16 where the hardware has it, which doubles the speed; elsewhere it is emulated, and slow."""

    def place(self, module: M) -> M:
        """Move a network to the device, in the memory layout that convolutions are quickest in."""
        module.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return module

    def autocast(self) -> torch.autocast:
        reduced = self.dtype != torch.float32
        return torch.autocast(self.device.type if reduced else "cpu", torch.bfloat16, enabled=reduced)


@cache
def compute() -> Compute:
    """CUDA or Apple's GPU where present, else the CPU."""
    if torch.cuda.is_available():
        device, fast = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
    elif torch.backends.mps.is_available():
        device, fast = "mps", False
    else:
        device, fast = "cpu", torch.cpu._is_avx512_bf16_supported()
    return Compute(torch.device(device), torch.bfloat16 if fast else torch.float32)


@contextmanager
def lanes() -> Iterator[tuple[ThreadPoolExecutor, int]]:
    """Threads that share PyTorch's cores between them, and their number.

    Cutting windows and reading results use one core, so whole jobs side by side leave less of them idle.
    """
    threads = torch.get_num_threads()
    count = max(n for n in range(1, _MOST_LANES + 1) if threads % n == 0)
    pool = ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(threads // count,))
    try:
        yield pool, count
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
