"""What each library's module gives the benchmark."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Workload:
    name: str
    # The OpenCL platform and device, as the library itself reports them.
    driver: str
    # Does the work once, and returns when the device has finished.
    run: Callable[[], object]
    # Raises AssertionError unless the last run's results are right.
    check: Callable[[], None]
