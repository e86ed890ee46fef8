"""Print what hello.cpp costs to compile and to run, in each of the given build folders."""

import statistics
import subprocess
import sys
import time
from pathlib import Path


def timed(command: list[str | Path]) -> tuple[float, str]:
    start = time.perf_counter()
    errors = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return time.perf_counter() - start, errors


def main() -> None:
    print(f"{'hello':12}{'compile s':>12}{'run ms':>10}{'peak MiB':>10}")
    for folder in map(Path, sys.argv[1:]):
        (folder / "CMakeFiles/hello.dir/hello.cpp.o").unlink()
        compiling, _ = timed(["cmake", "--build", folder, "--target", "hello"])
        runs = [timed([folder / "hello"]) for _ in range(21)]
        running = statistics.median(seconds for seconds, _ in runs)
        peak_kib = int(runs[-1][1].split()[1])
        print(f"{folder.name:12}{compiling:12.2f}{running * 1e3:10.1f}{peak_kib / 1024:10.1f}")


if __name__ == "__main__":
    main()
