#!/usr/bin/env python3
"""Convert a directory of SMT-LIB scripts to CHC-COMP's task format.

Writes a task definition beside each script, the property file, and the list all.set.
A script's (set-info :status ...) becomes its expected verdict.
"""

import argparse
import json
import os
import re
from pathlib import Path

STATUS_PATTERN = re.compile(rb"\(set-info\s+:status\s+(sat|unsat)\s*\)")


def write_task(script: Path, property_file: Path) -> Path:
    property_definition: dict[str, str | bool] = {"property_file": os.path.relpath(property_file, script.parent)}
    if status := STATUS_PATTERN.search(script.read_bytes()):
        property_definition["expected_verdict"] = status[1] == b"sat"
    task = script.with_suffix(".yml")
    # JSON is a subset of YAML.
    task.write_text(
        json.dumps({"format_version": "2.0", "input_files": script.name, "properties": [property_definition]})
    )
    return task


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    directory: Path = parser.parse_args().directory
    scripts = sorted(directory.rglob("*.smt2"))
    if not scripts:
        parser.error(f"{directory} contains no .smt2 file")
    property_file = directory / "properties/check-sat.prp"
    property_file.parent.mkdir(exist_ok=True)
    property_file.write_text("(check-sat)\n")
    tasks = [write_task(script, property_file) for script in scripts]
    (directory / "all.set").write_text("".join(f"{task.relative_to(directory)}\n" for task in tasks))


if __name__ == "__main__":
    main()
