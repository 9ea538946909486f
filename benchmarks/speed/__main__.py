"""Times every verb, through the command and the library, beside the peers that are installed.

python benchmarks/speed                       everything, in about half an hour
python benchmarks/speed --only register       the jobs whose names start so
python benchmarks/speed --no-cold             without compiling the kernels afresh for each verb

Inputs are generated from seeds that nothing was trained or tuned on. Each figure is from a process of its own, and no
result is cached. A library call is timed after one call that loads its kernels, and on scans that are in memory.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import mean

HELP_REPEATS = 7
ROUNDS = 7  # of one core against two
JOBS = str(Path(__file__).resolve().with_name("jobs.py"))
TITLES = ("Job", "Command", "First run", "Memory", "Library", "Open3D", "KISS-Matcher")
SCALING_TITLES = ("Job", "One core", "Two cores", "Gain", "Gain of two processes")


def start(arguments, folder, variables, **streams):
    command, environment = [sys.executable, *arguments], os.environ | variables
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True, **streams)


def run(arguments, folder, **variables):
    """(seconds, peak gigabytes, output) of a Python process."""
    started = time.perf_counter()
    process = start(arguments, folder, stderr=subprocess.STDOUT, variables=variables)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status):
        sys.exit(f"{' '.join(arguments)} failed:\n{output}")
    return time.perf_counter() - started, usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20), output


def in_child(folder, *arguments, **variables):
    """The seconds and the memory of `jobs.py`. Memory is inherited at a fork, so this process imports nothing large."""
    _, memory, output = run([JOBS, *arguments], folder, **variables)
    return output.splitlines()[-1], memory


def row_of(name, folder, cold):
    cells = dict.fromkeys(TITLES, "") | {"Job": name}
    command = in_child(folder, name, "prepare")[0].split()
    cells["Library"], memory = in_child(folder, name, "remend")
    if command:
        seconds, memory, _ = run(["-m", "remend", *command], folder)
        cells["Command"] = f"{seconds:.2f} s"
    if command and cold and "small" in name:
        with tempfile.TemporaryDirectory() as empty:
            cells["First run"] = f"{run(['-m', 'remend', *command], folder, NUMBA_CACHE_DIR=empty)[0]:.0f} s"
    cells |= {peer: in_child(folder, name, peer)[0] for peer in ("Open3D", "KISS-Matcher")}
    return (cells | {"Memory": f"{memory:.2f} GB"}).values()


def scaling_of(name, folder):
    """The fastest of several rounds that take turns: a virtual machine's two cores are at times one of its host's.

    Two one-core processes side by side show what the second core can give on this work.
    """

    def seconds(*workers):
        for worker in workers:
            print(file=worker.stdin, flush=True)
        return mean([float(worker.stdout.readline()) for worker in workers])

    with ExitStack() as stack:
        both, first, second = (
            stack.enter_context(start([JOBS, name, "repeat"], folder, {"NUMBA_NUM_THREADS": n}, stdin=subprocess.PIPE))
            for n in "211"
        )
        seconds(both, first, second)
        rounds = [(seconds(first), seconds(both), seconds(first, second)) for _ in range(ROUNDS)]
    one, two, side_by_side = map(min, zip(*rounds, strict=True))
    return name, f"{one:.3g} s", f"{two:.3g} s", f"{one / two:.2f}", f"{2 * one / side_by_side:.2f}"


def show(titles, rows):
    print(f"\n| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", default=[""])
    parser.add_argument("--no-cold", action="store_true")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the inputs for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for title, arguments in (
            ("remend --help", ["-m", "remend", "--help"]),
            ("import numpy", ["-c", "import numpy"]),
        ):
            print(f"{title}: {min(run(arguments, folder)[0] for _ in range(HELP_REPEATS)):.3f} s")
        names = [name for name in in_child(folder)[0].split(";") if name.startswith(tuple(options.only))]
        show(TITLES, (row_of(name, folder, not options.no_cold) for name in names))
        if large := [name for name in names if "large" in name]:
            show(SCALING_TITLES, (scaling_of(name, folder) for name in large))


main()
