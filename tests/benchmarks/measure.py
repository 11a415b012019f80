"""Time and peak memory of a block of code or a command, on Linux."""

import os
import re
import subprocess
import sys
import tempfile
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


def timed_command(folder, *arguments, **environment):
    """The same figures for a reportgen command, and the seconds of each step that it printed."""
    return timed(folder, [sys.executable, "-m", "reportgen", *map(str, arguments)], **environment)


def timed(folder, command, **environment):
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, env=os.environ | environment, stdout=log, stderr=log) as process:
            _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        log.seek(0)
        printed = log.read()
    if status:
        sys.exit(printed)
    steps = {name: float(seconds) for name, seconds in re.findall(r"^(\w+): ([\d.]+) s$", printed, re.MULTILINE)}
    return {"wall": wall, "cpu": usage.ru_utime + usage.ru_stime, "peak": usage.ru_maxrss / 1024, "steps": steps}


def markdown(cells):
    return f"| {' | '.join(cells)} |"
