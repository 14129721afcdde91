#!/usr/bin/env python3
"""Runs piglit's `cl` profile, the Khronos OpenCL CTS or applications, and compares the outcomes with tests/expected/.

Each sub-test has its own process and time limit. Outcomes are saved as they come, so an interrupted run resumes.
"""

import argparse
import ast
import gzip
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
EXPECTED = ROOT / "tests/expected"
GOOD = ("pass", "skip")
VALIDATION = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_KHRONOS_VALIDATION_VALIDATE_SYNC": "true",
    "VK_KHRONOS_VALIDATION_REPORT_FLAGS": "error,warn",
}
STOPPING = threading.Event()


@dataclass(frozen=True)
class Test:
    suite: str
    name: str
    command: list[str]
    folder: Path
    # Gives the outcome from the test's output and the CTS's results file, or None if the test never got that far.
    judge: Callable[[str, Path], str | None]


@dataclass(frozen=True)
class Entry:
    outcome: str
    note: str = ""


def read_entries(path: Path) -> dict[str, Entry]:
    """Reads lines of the form `outcome name # note`. The last line for a name counts."""
    entries = {}
    for line in path.read_text().splitlines() if path.exists() else []:
        text, _, note = line.partition(" # ")
        outcome, name = text.split(maxsplit=1)
        entries[name] = Entry(outcome, note)
    return entries


def entry_line(name: str, entry: Entry) -> str:
    return f"{entry.outcome} {name}" + (f" # {entry.note}\n" if entry.note else "\n")


def judge_piglit(output: str, _results: Path) -> str | None:
    results: list[str] = re.findall(r'^PIGLIT: \{"result": "(\w+)"', output, re.MULTILINE)
    return results[-1] if results else None


def piglit_tests(folder: Path) -> Iterator[Test]:
    with gzip.open(folder / "tests/cl.xml.gz") as profile:
        elements = ElementTree.parse(profile).getroot()
    for element in elements:
        options = {option.attrib["name"]: ast.literal_eval(option.attrib["value"]) for option in element}
        program, *arguments = options.get("command") or ["cl-program-tester", str(folder / options["filename"])]
        suite, name = element.attrib["name"].split("@", 1)
        yield Test(suite, name, [str(folder / "bin" / program), *arguments], folder, judge_piglit)


def judge_cts(name: str, _output: str, results: Path) -> str | None:
    outcome: str | None = json.loads(results.read_text())["results"].get(name) if results.exists() else None
    return outcome


def cts_tests(folder: Path, wanted: Callable[[str], bool]) -> Iterator[Test]:
    programs = {path.name: path for path in folder.resolve().rglob("test_*") if path.is_file()}
    for line in (EXPECTED / "cts-suites.txt").read_text().splitlines():
        run, _, selection = line.partition(" -- ")
        settings = [word for word in run.split() if "=" in word]
        suite, program, *arguments = (word for word in run.split() if word not in settings)
        if suite == "#" or not wanted(suite):
            continue
        if program not in programs:
            print(f"{suite}: not run, because {program} is not under {folder}")
            continue
        path = programs[program]
        listing = subprocess.run([path, "--list"], capture_output=True, text=True, check=True).stdout
        names = re.findall(r"^\t(\S+)$", listing, re.MULTILINE)
        for name in names:
            if any(fnmatchcase(name, pattern) for pattern in selection.split() or ["*"]):
                # test_conversions takes a name for a filter, and passes if that leaves nothing to run.
                command = ["env", *settings, str(path), *([name] if len(names) > 1 else []), *arguments]
                yield Test(suite, name, command, path.parent, partial(judge_cts, name))


def judge_app(name: str, output: str, _results: Path) -> str:
    return "pass" if f"PASSED {name}" in output.splitlines() else "fail"


def app_tests(wanted: Callable[[str], bool]) -> Iterator[Test]:
    for path in sorted((ROOT / "tests/apps").glob("check_*.py")):
        suite = path.stem.removeprefix("check_")
        # Debian's Python is the one that has Debian's modules.
        command = ["/usr/bin/python3", "-B", "-W", "ignore::DeprecationWarning", str(path)]
        if wanted(suite):
            for name in subprocess.check_output([*command, "--list"], text=True).split():
                yield Test(suite, name, [*command, name], ROOT, partial(judge_app, name))


def environment(icd: str, scratch: Path, cache: Path) -> dict[str, str]:
    """The environment in which the loader finds one driver alone."""
    # A copy keeps a long run on one build.
    library = shutil.copy(icd, scratch) if icd.endswith("libclvk.so") else icd
    (scratch / "driver.icd").write_text(f"{library}\n")
    command = Path(icd).resolve().with_name("clvk")
    return os.environ | {"OCL_ICD_VENDORS": f"{scratch}/", "XDG_CACHE_HOME": str(cache), "CLVK_COMMAND": str(command)}


def run_test(test: Test, env: dict[str, str], limit: float, results: Path) -> None:
    log = results / "logs" / test.suite / (re.sub(r"[^\w.@-]", "_", test.name) + ".log")
    log.parent.mkdir(parents=True, exist_ok=True)
    report = log.with_suffix(".json")
    report.unlink(missing_ok=True)
    start = time.monotonic()
    with log.open("wb") as output:
        process = subprocess.Popen(
            test.command,
            cwd=test.folder,
            env=env | {"CL_CONFORMANCE_RESULTS_FILENAME": str(report)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            process_group=0,
        )
    while process.poll() is None and time.monotonic() - start < limit and not STOPPING.is_set():
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
    code = process.poll()
    # An application check has children of its own.
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    if code is None and STOPPING.is_set():
        return
    text = log.read_text(errors="replace")
    outcome = "timeout" if code is None else test.judge(text, report) if code >= 0 else None
    if re.search(r"^Validation (Error|Warning)", text, re.MULTILINE):
        outcome = "invalid"
    report.unlink(missing_ok=True)
    entry = Entry(outcome or "crash", f"{time.monotonic() - start:.1f} s")
    with (results / f"{test.suite}.txt").open("a") as saved:
        saved.write(entry_line(test.name, entry))
    if entry.outcome not in GOOD:
        print(f"{entry.outcome:8}{test.suite}/{test.name}  ({log})", flush=True)


def run_tests(tests: list[Test], arguments: argparse.Namespace, results: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        env = environment(arguments.icd, Path(scratch), arguments.results.resolve() / "cache")
        if arguments.validate:
            env |= VALIDATION
        pool = ThreadPoolExecutor(arguments.jobs)
        try:
            list(pool.map(partial(run_test, env=env, limit=arguments.limit, results=results), tests))
        finally:
            STOPPING.set()
            pool.shutdown(cancel_futures=True)


def compare(tests: list[Test], results: Path, expected: Path, variant: str | None, update: bool) -> bool:
    """Prints the counts and every outcome that was not expected. Returns whether there was none."""
    surprises = []
    rows = {}
    for suite in sorted({test.suite for test in tests}):
        got, usual = read_entries(results / f"{suite}.txt"), read_entries(expected / f"{suite}.txt")
        listed = expected / (f"{suite}.{variant}.txt" if variant else f"{suite}.txt")
        wanted = usual | read_entries(listed)
        outcomes = {test.name: got[test.name].outcome for test in tests if test.suite == suite and test.name in got}
        rows[suite] = Counter(outcome if outcome in GOOD else "fail" for outcome in outcomes.values())
        for name, outcome in outcomes.items():
            before = wanted.get(name)
            if before is None or before.outcome != outcome:
                wanted[name] = Entry(outcome)
                if before is not None or outcome not in GOOD:
                    surprises.append(f"{suite}/{name}: {outcome}, expected {before.outcome if before else 'pass'}")
        if update and wanted:
            expected.mkdir(exist_ok=True)
            names = [name for name in sorted(wanted) if not variant or wanted[name] != usual.get(name)]
            listed.write_text("".join(entry_line(name, wanted[name]) for name in names))
    rows["total"] = sum(rows.values(), Counter())
    print("\n| Suite | Passed | Failed | Skipped |\n|---|---|---|---|")
    for suite, counts in rows.items():
        print(f"| {suite} | {counts['pass']} | {counts['fail']} | {counts['skip']} |")
    print("", *surprises, f"{len(surprises)} outcomes differ from {expected.relative_to(ROOT)}", sep="\n")
    return update or not surprises


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=["piglit", "cts", "apps"])
    parser.add_argument("patterns", nargs="*", help="SUITE or SUITE/TEST, with shell wildcards; all by default")
    parser.add_argument("--folder", type=Path, help="the CTS's built suites, or piglit's folder if it is not Debian's")
    parser.add_argument("--icd", default=str(ROOT / "target/release/libclvk.so"), help="the driver's library")
    parser.add_argument("--results", type=Path, default=ROOT / "target/conformance", help="for outcomes and logs")
    parser.add_argument("--limit", type=float, default=600, help="seconds for each sub-test")
    parser.add_argument("--jobs", type=int, default=1, help="sub-tests that run side by side")
    parser.add_argument(
        "--run",
        choices=["new", "failed", "all", "none"],
        default="new",
        help="sub-tests with no saved outcome (the default); those and the failed ones; all; or none",
    )
    parser.add_argument("--validate", action="store_true", help="any message of the validation layer is a failure")
    parser.add_argument("--variant", help="names a run with other settings, which has its own outcomes and differences")
    parser.add_argument("--update", action="store_true", help="write the outcomes to tests/expected/")
    arguments = parser.parse_intermixed_args()
    if arguments.set == "piglit" and arguments.folder is None:
        arguments.folder = next(Path("/usr/lib").glob("*/piglit"), None)
    if arguments.set != "apps" and (arguments.folder is None or not arguments.folder.is_dir()):
        parser.error(f"name the folder that has the built {arguments.set} programs with --folder")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    patterns = [pattern if "/" in pattern else f"{pattern}/*" for pattern in arguments.patterns or ["*"]]

    def is_wanted(suite: str) -> bool:
        return any(fnmatchcase(suite, pattern.split("/")[0]) for pattern in patterns)

    if arguments.set == "piglit":
        found = piglit_tests(arguments.folder.resolve())
    else:
        found = cts_tests(arguments.folder, is_wanted) if arguments.set == "cts" else app_tests(is_wanted)
    tests = [test for test in found if any(fnmatchcase(f"{test.suite}/{test.name}", p) for p in patterns)]
    if not tests:
        sys.exit("no test matches")
    results = arguments.results.resolve() / ".".join(filter(None, [arguments.set, arguments.variant]))
    saved = {suite: read_entries(results / f"{suite}.txt") for suite in {test.suite for test in tests}}

    def is_due(test: Test) -> bool:
        before = saved[test.suite].get(test.name)
        failed = before is None or before.outcome not in GOOD
        return {"new": before is None, "failed": failed, "all": True, "none": False}[arguments.run]

    due = list(filter(is_due, tests))
    print(f"running {len(due)} of {len(tests)} sub-tests; outcomes and logs are in {results}", flush=True)
    if due:
        run_tests(due, arguments, results)
    return 0 if compare(tests, results, EXPECTED / arguments.set, arguments.variant, arguments.update) else 1


if __name__ == "__main__":
    sys.exit(main())
