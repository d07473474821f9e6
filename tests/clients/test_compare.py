"""Tests of harness/compare.py."""

import csv
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run_compare(directory: str | Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, str(ROOT / "harness/compare.py"), *arguments]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True)


def draw_sample(task_files: list[str], *options: str) -> list[str]:
    """Return the sample of `task_files`, which form one group, drawn in a new temporary directory."""
    with tempfile.TemporaryDirectory() as directory:
        task_list = Path(directory, "tasks.tsv")
        task_list.write_text("group\texpected\tfile\n" + "".join(f"LIA\tsat\t{file}\n" for file in task_files))
        run_compare(directory, "run", "results.tsv", str(task_list), "--solver=true", *options).check_returncode()
        rows = csv.DictReader(Path(directory, "results.tsv").read_text().splitlines(), delimiter="\t")
        return [os.path.relpath(row["file"], directory) for row in rows]


class CompareTest(unittest.TestCase):
    def test_distinguishes_correct_answers_wrong_answers_and_timeouts(self) -> None:
        with tempfile.TemporaryDirectory() as directory:
            for name in ("counter", "counter-overshoots"):
                shutil.copy(ROOT / f"smtlib-examples/{name}.smt2", directory)
            subprocess.run([sys.executable, ROOT / "harness/write_tasks.py", directory], check=True)
            solvers = [f"--solver=sathorn={os.environ['SATHORN']}", "--solver=unsound=sh -c 'echo sat'"]
            result = run_compare(directory, "run", "first.tsv", "all.set", *solvers, "--limit=60")
            self.assertEqual(result.returncode, 1)
            self.assertIn("counter-overshoots.smt2: unsound answered sat, expected unsat", result.stderr)
            slow_solver = "--solver=slow=sh -c 'sleep 600'"
            run_compare(directory, "run", "second.tsv", "all.set", slow_solver, "--limit=0.1", "--sample=1")

            table = run_compare(directory, "report", "first.tsv", "second.tsv", "--plot=cactus.svg").stdout
            self.assertRegex(table.splitlines()[-1], r"^\| all \| 2 \| 2 \| 1 \| 0 \| [\d.]+ \| 60\.\d+ \| 0\.20 \|")
            self.assertIn("sathorn: 2", Path(directory, "cactus.svg").read_text())

    def test_draws_same_sample_for_same_seed_in_any_order_and_directory(self) -> None:
        task_files = [f"{family}/{index}.smt2" for family in "ab" for index in range(10)]
        # The three smallest values of `printf SEED:FILE | sha256sum`, for the seeds 0 and 7.
        expected = ["b/2.smt2", "b/0.smt2", "b/1.smt2"]
        self.assertEqual(draw_sample(task_files, "--sample=3"), expected)
        self.assertEqual(draw_sample(task_files[::-1], "--sample=3", "--seed=0"), expected)
        self.assertEqual(draw_sample(task_files, "--sample=3", "--seed=7"), ["a/6.smt2", "a/1.smt2", "a/8.smt2"])
