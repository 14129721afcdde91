#!/usr/bin/env python3
"""Times outside libraries on two OpenCL drivers, in turns, and checks the final results of each."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

LIBRARIES = {
    "pyopencl": "arrays",
    "clblast": "matrices",
    "openmm": "molecules",
    "tinygrad": "networks",
}
# Turns are not counted for this long, in which libraries record their launches and hot kernels are specialised.
WARM_UP_SECONDS = 1.0


class WorkerFailed(Exception):
    pass


class Worker:
    """A process that has loaded one library and one driver."""

    def __init__(self, module: str, size: str, icd: str, settings: list[str], cache: str) -> None:
        self.icd = icd
        environment = os.environ | {"OCL_ICD_VENDORS": icd, "XDG_CACHE_HOME": cache, "CUDA_CACHE_PATH": cache}
        # Newer loaders put this before OCL_ICD_VENDORS.
        environment.pop("OCL_ICD_FILENAMES", None)
        environment.update(setting.partition("=")[::2] for setting in settings)
        command = [sys.executable, "-B", "-Wignore", str(Path(__file__).with_name("worker.py")), module, size]
        self.process = subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def send(self, request: str) -> None:
        print(request, file=self.process.stdin, flush=True)

    def receive(self) -> Any:  # noqa: ANN401
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise WorkerFailed(f"the process on {self.icd} ended with status {self.process.wait()}")
        return json.loads(line)

    def time_one_run(self) -> float:
        self.send("run")
        return float(self.receive()["seconds"])

    def time_turn(self) -> float:
        """The first run of a turn is not counted, since it pays for taking the GPU over from the other process."""
        self.send("run")
        self.send("run")
        return float([self.receive(), self.receive()][1]["seconds"])


def ask_at_once(workers: list[Worker], request: str) -> list[Any]:
    for worker in workers:
        worker.send(request)
    return [worker.receive() for worker in workers]


def compare(workers: list[Worker], rounds: int) -> list[float]:
    """Prints a row for each of one library's workloads, and returns their ratios."""
    ratios: list[float] = []
    ours, peer = (worker.receive() for worker in workers)
    while ours:
        if not ratios:
            print(f"| *{ours['driver']}, against {peer['driver']}* | | | | |")
        first = [worker.time_one_run() for worker in workers]
        warm = time.monotonic() + WARM_UP_SECONDS
        while time.monotonic() < warm:
            for worker in workers:
                worker.time_turn()
        turns = [[worker.time_turn() for worker in workers] for _ in range(rounds)]
        our_time, peer_time = (statistics.median(times) for times in zip(*turns, strict=True))
        ask_at_once(workers, "check")
        ratios.append(our_time / peer_time)
        print(
            f"| {ours['name']} | {our_time * 1e3:.2f} ms | {peer_time * 1e3:.2f} ms | {ratios[-1]:.2f} "
            f"| {first[0]:.2f} s, {first[1]:.2f} s |",
            flush=True,
        )
        ours, peer = ask_at_once(workers, "next")
    return ratios


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*", metavar="LIBRARY", help=f"{', '.join(LIBRARIES)}; by default all")
    parser.add_argument("--ours", required=True, help="the path of libclvk.so")
    parser.add_argument("--peer", default="libnvidia-opencl.so.1", help="the other driver (default: %(default)s)")
    parser.add_argument("--ours-env", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--peer-env", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--small", action="store_true", help="use sizes that suit a software device")
    options = parser.parse_args()
    if unknown := set(options.libraries) - set(LIBRARIES):
        parser.error(f"unknown libraries: {', '.join(sorted(unknown))}")

    size, failed = "small" if options.small else "large", False
    ratios: list[float] = []
    print("| Workload | Ours | Peer | Ratio | First runs, with empty caches |\n|---|---|---|---|---|", flush=True)
    for library in options.libraries or LIBRARIES:
        with tempfile.TemporaryDirectory() as our_cache, tempfile.TemporaryDirectory() as peer_cache:
            workers = [
                Worker(LIBRARIES[library], size, os.path.abspath(options.ours), options.ours_env, our_cache),
                Worker(LIBRARIES[library], size, options.peer, options.peer_env, peer_cache),
            ]
            try:
                ratios += compare(workers, options.rounds)
            except WorkerFailed as error:
                print(f"{library} FAILED: {error}", flush=True)
                failed = True
            finally:
                for worker in workers:
                    worker.process.kill()
                    worker.process.wait()
    if ratios:
        print(f"| **geometric mean** | | | **{statistics.geometric_mean(ratios):.2f}** | |")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
