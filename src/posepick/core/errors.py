"""The errors that a user can cause and mend."""


class PosepickError(Exception):
    """A failure whose message names the file, the cause and the remedy. Shown without a traceback."""


class UsageError(PosepickError):
    """A wrong argument, such as an unknown name. The command line exits with status 2."""
