"""Runs BenchExec on the examples, with the tool-info module and the benchmark definition of harness/."""

import os
import runpy
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from benchexec.tools.template import BaseTool2
from benchexec.util import ProcessExitCode

ROOT = Path(__file__).parents[2]
# CPU time, memory and core limits require cgroups, which may be unavailable.
NO_CGROUP_OPTIONS = ["--no-container", "--timelimit=-1", "--memorylimit=-1", "--limitCores=-1"]


def write_categories(directory: Path, categories: list[str]) -> None:
    """Write a task set per category, each with one satisfiable and one unsatisfiable task."""
    for category in categories:
        (directory / category).mkdir(parents=True)
        for status, query in (("sat", "true"), ("unsat", "(not p)")):
            script = f"(set-info :status {status}) (set-logic HORN) (declare-const p Bool) (assert p) (assert {query})"
            (directory / category / f"{category}-{status}.smt2").write_text(f"{script} (check-sat)")
        (directory / f"{category}.set").write_text(f"{category}/*.yml\n")
    subprocess.run([sys.executable, ROOT / "harness/write_tasks.py", directory], check=True)


class BenchExecTest(unittest.TestCase):
    def test_solves_every_example_in_both_tracks(self) -> None:
        with tempfile.TemporaryDirectory() as directory_name:
            directory = Path(directory_name)
            shutil.copy(ROOT / "harness/chc-comp.xml", directory)
            scripts = shutil.copytree(ROOT / "smtlib-examples", directory / "tasks")
            subprocess.run([sys.executable, ROOT / "harness/write_tasks.py", scripts], check=True)
            command = ["benchexec", "chc-comp.xml", *NO_CGROUP_OPTIONS, "--walltimelimit=60", "--no-compress-results"]
            path = os.path.dirname(os.environ["SATHORN"]) + os.pathsep + os.environ["PATH"]
            environment = {**os.environ, "PATH": path, "PYTHONPATH": str(ROOT)}
            subprocess.run(command, cwd=directory, env=environment, check=True, stdout=subprocess.DEVNULL)

            task_count = len((scripts / "all.set").read_text().splitlines())
            self.assertGreater(task_count, 0)
            for track in ("check-sat", "model"):
                (results,) = directory.glob(f"results/*.results.{track}*.xml")
                columns = ElementTree.parse(results).findall("run/column[@title='category']")
                self.assertEqual([column.get("value") for column in columns], ["correct"] * task_count)
            logs = directory.glob("results/*.logfiles/model.*")
            self.assertTrue(any("(define-fun" in log.read_text() for log in logs))

    def test_runs_every_category_of_competition_templates(self) -> None:
        for template, expected_statuses in (("sathorn", ["true", "false"]), ("sathorn-model", ["true"])):
            with self.subTest(template=template), tempfile.TemporaryDirectory() as directory_name:
                directory = Path(directory_name)
                definition = shutil.copytree(ROOT / "harness/benchmark-defs", directory / "benchmark-defs")
                definition /= f"{template}.xml.template"
                categories = [tasks.attrib["name"] for tasks in ElementTree.parse(definition).iter("tasks")]
                self.assertEqual(len(categories), 9)
                write_categories(directory / "chc-comp26-benchmarks", categories)
                # The competition installs the module into BenchExec's package, which a test must not modify.
                definition.write_text(definition.read_text().replace('tool="sathorn"', 'tool="harness.sathorn"'))
                (directory / "tool/bin").mkdir(parents=True)
                (directory / "tool/bin/sathorn").symlink_to(os.environ["SATHORN"])
                command = ["benchexec", str(definition), *NO_CGROUP_OPTIONS, "--walltimelimit=60"]
                command += ["--no-compress-results", "--tool-directory", "tool"]
                environment = {**os.environ, "PYTHONPATH": str(ROOT)}
                subprocess.run(command, cwd=directory, env=environment, check=True, stdout=subprocess.DEVNULL)

                for category in categories:
                    (results,) = directory.glob(f"results/*.results.CHC-COMP2026_check-sat.{category}.xml")
                    columns = ElementTree.parse(results).findall("run/column[@title='status']")
                    self.assertEqual([column.get("value") for column in columns], expected_statuses)
                logs = [log.read_text() for log in directory.glob("results/*.logfiles/*.log")]
                self.assertEqual(all("(define-fun p" in log for log in logs), template == "sathorn-model")


class ToolInfoTest(unittest.TestCase):
    def setUp(self) -> None:
        self.tool = runpy.run_path(str(ROOT / "harness/sathorn.py"))["Tool"]()

    def test_lists_executable_and_libraries_as_program_files(self) -> None:
        with tempfile.TemporaryDirectory() as directory_name:
            for subdirectory in ("bin", "lib"):
                Path(directory_name, subdirectory).mkdir()
            paths = {os.path.normpath(path) for path in self.tool.program_files(f"{directory_name}/bin/sathorn")}
            self.assertEqual(paths, {f"{directory_name}/bin/sathorn", f"{directory_name}/lib"})

    def test_ignores_error_after_verdict(self) -> None:
        error = '(error "line 9 column 1: model is not available")\n'
        for lines, expected in ((["unsat\n", error], "false"), (["sat\n", error], "true"), ([error], "ERROR")):
            run = BaseTool2.Run(["sathorn"], ProcessExitCode.create(value=1), BaseTool2.RunOutput(lines), None)
            self.assertEqual(self.tool.determine_result(run), expected)
