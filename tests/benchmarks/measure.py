"""Time and peak memory of a block of code, on Linux."""

import re
import time
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def measured():
    """Yields a dict that gets wall and CPU seconds, and the process's peak megabytes during the block."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    found = {}
    wall, cpu = time.perf_counter(), time.process_time()
    yield found
    found["wall"], found["cpu"] = time.perf_counter() - wall, time.process_time() - cpu
    found["peak"] = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
