"""Kills a call at an exact step, as a power cut or `kill -9` would: no handler and no `finally` runs."""

import os
import sys
import traceback

import pytest

from posepick.project.database import Database

KILLED = 9


def killed_at(step, call):
    """Run `call` in a copy of this process, which dies before its `step`-th change to the disk.

    Returns whether it died, and so False if the call made fewer changes.
    """
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, KILLED)
        return status == KILLED
    try:
        _die_at(step)
        call()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def _die_at(step):
    left, run = iter(range(step)), Database.run

    def change():
        if next(left, None) is None:
            os._exit(KILLED)

    def watch(event, args):
        # A scratch file that has been renamed is not there to remove, so that is no change.
        if event == "os.rename" or (event == "os.remove" and os.path.exists(args[0])):  # noqa: PTH110
            change()

    def counted(self, sql, *values):
        if sql == "COMMIT":
            change()
        run(self, sql, *values)

    sys.addaudithook(watch)
    Database.run = counted
