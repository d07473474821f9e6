#!/usr/bin/env python3
"""Run solvers on CHC-COMP tasks, print a table by track, and draw a cactus plot.

    compare.py run results.tsv chc-comp25-benchmarks/*.set --sample 30 --solver sathorn --solver z3
    compare.py report results.tsv --plot cactus.svg

Results are tab-separated, with one run on each line. The exit status is 1 if an answer contradicts
its task's expected verdict. Requires matplotlib and PyYAML.
"""

import argparse
import csv
import hashlib
import os
import re
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import yaml
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter
from write_tasks import STATUS_PATTERN

VERDICTS = ("sat", "unsat")


@dataclass(frozen=True)
class Task:
    group: str
    expected: str
    file: str


@dataclass(frozen=True)
class Run(Task):
    """One row of a results file. The field names are its column names; `limit` is the timeout in seconds."""

    solver: str
    answer: str
    seconds: float
    limit: float
    megabytes: int = 0

    @property
    def is_wrong(self) -> bool:
        return {self.answer, self.expected} == set(VERDICTS)

    @property
    def is_solved(self) -> bool:
        return self.answer in VERDICTS and not self.is_wrong


def read_table(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def read_task_definition(group: str, path: Path) -> Task:
    definition = yaml.safe_load(path.read_text())
    expected = {True: "sat", False: "unsat"}.get(definition["properties"][0].get("expected_verdict"), "open")
    return Task(group, expected, os.path.normpath(path.parent / definition["input_files"]))


def load_tasks(source: Path) -> Iterator[Task]:
    if source.suffix == ".set":
        lines = [line.strip() for line in source.read_text().splitlines()]
        for pattern in (line for line in lines if line and not line.startswith("#")):
            yield from (read_task_definition(source.stem, path) for path in sorted(source.parent.glob(pattern)))
    elif source.suffix == ".tsv":
        yield from (Task(row["group"], row["expected"], str(source.parent / row["file"])) for row in read_table(source))
    else:
        for script in sorted(source.rglob("*.smt2")) if source.is_dir() else [source]:
            status = STATUS_PATTERN.search(script.read_bytes())
            yield Task(script.resolve().parent.name, status[1].decode() if status else "open", str(script))


def sample_group(tasks: list[Task], sample_size: int, seed: int) -> list[Task]:
    """Return the `sample_size` tasks with the smallest SHA-256 digest of "SEED:PATH".

    PATH is relative to the common ancestor of `tasks`. The sample therefore does not depend on
    their order, their location or the Python version, as that of `random.sample` would.
    """
    root = os.path.commonpath([os.path.abspath(task.file) for task in tasks])

    def compute_digest(task: Task) -> bytes:
        return hashlib.sha256(os.fsencode(f"{seed}:{os.path.relpath(task.file, root)}")).digest()

    return sorted(tasks, key=compute_digest)[:sample_size]


def sample_tasks(tasks: list[Task], sample_size: int, seed: int) -> Iterator[Task]:
    """Yield at most `sample_size` tasks of each group."""
    for group in sorted({task.group for task in tasks}):
        yield from sample_group([task for task in tasks if task.group == group], sample_size, seed)


def run_solver(task: Task, solver: str, timeout: float) -> Run:
    """Run `solver`, of the form [NAME=]COMMAND, on `task`, and kill it after `timeout` seconds."""
    name_match = re.fullmatch(r"([\w.+-]+)=(.+)", solver)
    name, command = name_match.groups() if name_match else (solver, solver)
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        command_line = [*shlex.split(command), task.file]
        process = subprocess.Popen(command_line, stdout=output, stderr=subprocess.DEVNULL, start_new_session=True)

        def kill_process_group() -> None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        timer = threading.Timer(timeout, kill_process_group)
        timer.start()
        try:
            _, process.returncode, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        finally:
            timer.cancel()
            kill_process_group()
        output.seek(0)
        answer = output.readline().decode(errors="replace").strip()
    if seconds >= timeout:
        answer, seconds = "timeout", timeout
    elif answer not in (*VERDICTS, "unknown", "timeout"):
        answer = "error"
    return Run(task.group, task.expected, task.file, name, answer, round(seconds, 4), timeout, usage.ru_maxrss >> 10)


def run_tasks(arguments: argparse.Namespace) -> None:
    tasks = [task for source in arguments.tasks for task in load_tasks(source)]
    if not tasks:
        sys.exit(f"no tasks found in {', '.join(map(str, arguments.tasks))}")
    with arguments.results.open("w", buffering=1) as results:
        writer = csv.DictWriter(results, [field.name for field in fields(Run)], delimiter="\t", lineterminator="\n")
        writer.writeheader()
        for task in sample_tasks(tasks, arguments.sample, arguments.seed) if arguments.sample else tasks:
            writer.writerows(asdict(run_solver(task, solver, arguments.limit)) for solver in arguments.solver)


def read_runs(paths: list[Path]) -> list[Run]:
    """Return the runs in `paths`. For each solver and task, a later run replaces an earlier one."""
    runs = {}
    for row in (row for path in paths for row in read_table(path)):
        task = row["group"], row["expected"], row["file"]
        run = Run(*task, row["solver"], row["answer"], float(row["seconds"]), float(row["limit"]))
        runs[run.group, run.file, run.solver] = run
    return list(runs.values())


def compute_par2_score(runs: list[Run]) -> float:
    """Return the mean time in seconds, where an unsolved task counts as twice its timeout."""
    return statistics.mean(run.seconds if run.is_solved else 2 * run.limit for run in runs)


def format_cells(runs: list[Run], solvers: list[str]) -> list[str]:
    """Return the task count, then the solved counts, the PAR-2 scores and the time ratios to `solvers[0]`."""
    runs_by_solver = [[run for run in runs if run.solver == solver] for solver in solvers]
    baseline_seconds = {run.file: run.seconds for run in runs_by_solver[0] if run.is_solved}
    ratios_by_solver = [
        [
            run.seconds / baseline_seconds[run.file]
            for run in solver_runs
            if run.is_solved and run.file in baseline_seconds
        ]
        for solver_runs in runs_by_solver[1:]
    ]
    return [
        str(len({(run.group, run.file) for run in runs})),
        *(str(sum(run.is_solved for run in solver_runs)) if solver_runs else "" for solver_runs in runs_by_solver),
        *(f"{compute_par2_score(solver_runs):.2f}" if solver_runs else "" for solver_runs in runs_by_solver),
        *(f"{statistics.geometric_mean(ratios):.1f}" if ratios else "" for ratios in ratios_by_solver),
    ]


def print_table(runs: list[Run], solvers: list[str]) -> None:
    score_headers = [f"PAR-2 of {solver}, s" for solver in solvers]
    header = [
        "track",
        "tasks",
        *solvers,
        *score_headers,
        *(f"time of {solver} / {solvers[0]}" for solver in solvers[1:]),
    ]
    groups = sorted({run.group for run in runs})
    rows = [[group, *format_cells([run for run in runs if run.group == group], solvers)] for group in groups]
    for row in (header, ["---"] * len(header), *rows, ["all", *format_cells(runs, solvers)]):
        print(f"| {' | '.join(row)} |")


def draw_cactus_plot(runs: list[Run], solvers: list[str], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for solver in solvers:
        solver_runs = [run for run in runs if run.solver == solver]
        times = sorted(run.seconds for run in solver_runs if run.is_solved)
        axes.plot(range(1, len(times) + 1), times, label=f"{solver}: {len(times)} of {len(solver_runs)}")
    axes.set(xlabel="tasks solved", ylabel="seconds for each", yscale="log", xlim=(0, None))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.grid(alpha=0.3)
    axes.legend()
    # A fixed hash salt and no date make the SVG output reproducible.
    with rc_context({"svg.hashsalt": "cactus", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def write_report(paths: list[Path], plot_path: Path | None) -> int:
    runs = read_runs(paths)
    if not runs:
        sys.exit(f"no results found in {', '.join(map(str, paths))}")
    solvers = list(dict.fromkeys(run.solver for run in runs))
    print_table(runs, solvers)
    if plot_path:
        draw_cactus_plot(runs, solvers, plot_path)
    wrong_runs = [run for run in runs if run.is_wrong]
    for run in wrong_runs:
        print(f"{run.file}: {run.solver} answered {run.answer}, expected {run.expected}", file=sys.stderr)
    return int(bool(wrong_runs))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    run_parser = commands.add_parser("run", help="run each solver on each task, one at a time, then report")
    run_parser.add_argument("results", type=Path, help="the output file")
    run_parser.add_argument(
        "tasks", type=Path, nargs="+", help="directories, scripts, .set lists, or .tsv: group, expected, file"
    )
    run_parser.add_argument(
        "--solver", action="append", required=True, metavar="[NAME=]COMMAND", help="the script path is appended"
    )
    run_parser.add_argument(
        "--limit", type=float, default=10, metavar="SECONDS", help="wall-clock timeout per run (default: 10)"
    )
    run_parser.add_argument("--sample", type=int, metavar="N", help="run only N random tasks of each track")
    run_parser.add_argument("--seed", type=int, default=0, help="random seed for --sample (default: 0)")
    report_parser = commands.add_parser("report", help="report on existing results files")
    report_parser.add_argument("results", type=Path, nargs="+")
    for command in (run_parser, report_parser):
        command.add_argument("--plot", type=Path, metavar="FILE.svg", help="draw the cactus plot")
    arguments = parser.parse_args()
    try:
        if arguments.command == "report":
            return write_report(arguments.results, arguments.plot)
        if arguments.results.suffix in (".set", ".smt2") or arguments.results in arguments.tasks:
            parser.error(f"{arguments.results} would be overwritten; the first argument must be the results file")
        run_tasks(arguments)
        return write_report([arguments.results], arguments.plot)
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    sys.exit(main())
