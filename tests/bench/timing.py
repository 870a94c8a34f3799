"""Timing for the Python benchmarks."""

import statistics
import time
from collections.abc import Callable, Mapping

BATCH_NS = 2_000_000


def batch_ns(work: Callable[[], object], times: int) -> float:
    start = time.perf_counter_ns()
    for _ in range(times):
        work()
    return (time.perf_counter_ns() - start) / times


def medians(works: Mapping[str, Callable[[], object]], batches: int = 101) -> dict[str, float]:
    """Each job's median time in nanoseconds. The batches take turns, so that noise meets all jobs alike."""
    sizes = {name: 1 + int(BATCH_NS / batch_ns(work, 3)) for name, work in works.items()}
    rounds = [{name: batch_ns(work, sizes[name]) for name, work in works.items()} for _ in range(batches)]
    return {name: statistics.median(it[name] for it in rounds) for name in works}


def report(times: Mapping[str, float]) -> None:
    for name, nanoseconds in times.items():
        print(f"{name}\t{nanoseconds:.0f}", flush=True)
