"""Times one call."""

import time

BRIEF = 1.0  # seconds: quicker calls are repeated, and the median taken


def seconds_of(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def timed(call):
    call()
    times = []
    while sum(times) < BRIEF:
        times.append(seconds_of(call))
    return f"{sorted(times)[len(times) // 2]:.3g} s"
