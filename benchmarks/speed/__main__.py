"""Times every verb, through the command and the library, beside the peers that are installed.

python benchmarks/speed                       everything, in under ten minutes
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
from pathlib import Path

HELP_REPEATS = 7
TITLES = ("Job", "Command", "First run", "Memory", "Library", "One core", "Open3D", "KISS-Matcher")


def run(arguments, folder, **variables):
    """(seconds, peak gigabytes, standard output) of a Python process."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, env=os.environ | variables, stdout=subprocess.PIPE, text=True
    )
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status):
        sys.exit(f"{' '.join(arguments)} failed.")
    return time.perf_counter() - started, usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20), output


def in_child(folder, *arguments, **variables):
    """The seconds and the memory of `jobs.py`. Memory is inherited at a fork, so this process imports nothing large."""
    _, memory, output = run([str(Path(__file__).resolve().with_name("jobs.py")), *arguments], folder, **variables)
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
    if "large" in name:
        cells["One core"] = in_child(folder, name, "remend", NUMBA_NUM_THREADS="1")[0]
    cells |= {peer: in_child(folder, name, peer)[0] for peer in ("Open3D", "KISS-Matcher")}
    return (cells | {"Memory": f"{memory:.2f} GB"}).values()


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
        print(f"\n| {' | '.join(TITLES)} |\n{'|---' * len(TITLES)}|")
        for name in in_child(folder)[0].split(";"):
            if name.startswith(tuple(options.only)):
                print(f"| {' | '.join(row_of(name, folder, not options.no_cold))} |", flush=True)


main()
