"""Runs solc's SMTChecker with Sathorn, through symlinks named z3 and eld, and compares it with Z3."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

TEST_DIRECTORY = Path(__file__).parent
CONTRACTS = sorted((TEST_DIRECTORY / "contracts").glob("*.sol"))
VERDICTS = ("holds", "fails")


def run_smtchecker(arguments: list[str | Path], *, with_sathorn: bool) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as link_directory:
        if with_sathorn:
            for link_name in ("z3", "eld"):
                Path(link_directory, link_name).symlink_to(os.environ["SATHORN"])
        environment = {**os.environ, "PATH": link_directory + os.pathsep + os.environ["PATH"]}
        command = ["node", TEST_DIRECTORY / "smtchecker.js", *arguments]
        reports: dict[str, Any] = json.loads(subprocess.check_output(command, env=environment))
    return reports


def find_annotated_lines(contract: Path, verdict: str) -> set[int]:
    lines = enumerate(contract.read_text().splitlines(), start=1)
    return {number for number, line in lines if line.endswith(f"// {verdict}")}


class SolcTest(unittest.TestCase):
    def test_decides_every_assertion_that_z3_decides(self) -> None:
        sathorn_reports, z3_reports = (
            run_smtchecker([*CONTRACTS], with_sathorn=with_sathorn) for with_sathorn in (True, False)
        )
        for name, reports in (("sathorn", sathorn_reports), ("z3", z3_reports)):
            decided_count = sum(len(report[verdict]) for report in reports.values() for verdict in VERDICTS)
            seconds = sum(report["seconds"] for report in reports.values())
            print(f"{name} decided {decided_count} assertions in {seconds:.1f} s")
        for contract in CONTRACTS:
            for verdict in VERDICTS:
                with self.subTest(contract=contract.stem, verdict=verdict):
                    reported_lines = set(sathorn_reports[contract.stem][verdict])
                    self.assertLessEqual(reported_lines, find_annotated_lines(contract, verdict))
                    self.assertLessEqual(set(z3_reports[contract.stem][verdict]), reported_lines)
        self.assertTrue(sathorn_reports["Counter"]["holds"] and sathorn_reports["Turnstile"]["fails"])

    def test_reads_invariants_from_a_model(self) -> None:
        contracts = [TEST_DIRECTORY / "contracts" / f"{name}.sol" for name in ("Counter", "Auction")]
        reports = run_smtchecker(["-model", *contracts], with_sathorn=True)
        self.assertIn("count", reports["Counter"]["invariants"][0])
        self.assertIn("previous", reports["Auction"]["invariants"][0])

    def test_calls_sathorn_as_eldarica(self) -> None:
        counter, turnstile = (TEST_DIRECTORY / "contracts" / f"{name}.sol" for name in ("Counter", "Turnstile"))
        reports = run_smtchecker(["-ssol", counter, turnstile], with_sathorn=True)
        self.assertIn("count", reports["Counter"]["invariants"][0])
        self.assertEqual(set(reports["Turnstile"]["fails"]), find_annotated_lines(turnstile, "fails"))
