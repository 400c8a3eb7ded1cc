"""The errors that a user can cause and mend."""

import errno

OUT_OF_MEMORY = (
    "There is not enough memory for this. Close other programs, give fewer or smaller files at a time, or "
    "use a machine or a limit with more memory. All that was saved is still there."
)


class PosepickError(Exception):
    """A failure whose message names the file, the cause and the remedy. Shown without a traceback."""


class UsageError(PosepickError):
    """A wrong argument, such as an unknown name. The command line exits with status 2."""


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, RuntimeError):  # PyTorch's, on the CPU and on a GPU.
        return "can't allocate memory" in str(error) or "out of memory" in str(error)
    return isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM)
