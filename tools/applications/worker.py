"""Runs one library's workloads on the driver that the environment selects: worker.py MODULE small|large.

It reads one request from each line of standard input, and answers each with a line of JSON.
"""

import importlib
import json
import os
import sys
import time


def main() -> None:
    # Libraries and drivers print, so the answers get a descriptor of their own.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    for workload in importlib.import_module(sys.argv[1]).workloads(small=sys.argv[2] == "small"):
        print(json.dumps({"name": workload.name, "driver": workload.driver}), file=answers)
        while (request := input()) != "next":
            start = time.perf_counter()
            {"run": workload.run, "check": workload.check}[request]()
            print(json.dumps({"seconds": time.perf_counter() - start}), file=answers)
    print("null", file=answers)


if __name__ == "__main__":
    main()
