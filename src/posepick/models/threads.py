"""How many threads a network may use outside PyTorch."""

import os


def thread_limit() -> int:
    """OMP_NUM_THREADS, which PyTorch obeys and a cluster's workers set; or else the cores at hand."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return (int(limit) if limit.isdigit() else cores) or 1
