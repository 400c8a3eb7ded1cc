"""`demo`: the whole loop on a generated video, with a simulated labeller."""

from posepick.demo.rounds import Demo, run_demo

__all__ = ["Demo", "run_demo"]
