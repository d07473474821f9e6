"""BenchExec's tool-info module for Sathorn: `harness.sathorn` here, or `sathorn` in CHC-COMP's `tooldefs/`."""

from benchexec import result
from benchexec.tools.template import BaseTool2

VERDICTS = {
    "sat": result.RESULT_TRUE_PROP,
    "unsat": result.RESULT_FALSE_PROP,
    "unknown": result.RESULT_UNKNOWN,
    "timeout": result.RESULT_TIMEOUT,
}
# The fraction of BenchExec's memory limit that is passed as `--memory`. Sathorn can then stop an engine
# that runs out of memory, and continue with the others, before BenchExec kills the process.
MEMORY_FRACTION = 0.8


class Tool(BaseTool2):
    """Sathorn, a solver for constrained Horn clauses."""

    # Relative to the root directory of the release archive.
    REQUIRED_PATHS = ("lib",)

    def name(self) -> str:
        return "Sathorn"

    def executable(self, tool_locator: BaseTool2.ToolLocator) -> str:
        return str(tool_locator.find_executable("sathorn", subdir="bin"))

    def program_files(self, executable: str) -> list[str]:
        return [executable, *self._program_files_from_executable(executable, self.REQUIRED_PATHS, parent_dir=True)]

    def version(self, executable: str) -> str:
        return str(self._version_from_tool(executable, line_prefix="sathorn"))

    def cmdline(
        self, executable: str, options: list[str], task: BaseTool2.Task, rlimits: BaseTool2.ResourceLimits
    ) -> list[str]:
        memory_options = [f"--memory={int(rlimits.memory * MEMORY_FRACTION) >> 20}"] if rlimits.memory else []
        return [executable, *memory_options, *options, task.single_input_file]

    def determine_result(self, run: BaseTool2.Run) -> str:
        verdicts = (VERDICTS[line] for line in run.output if line in VERDICTS)
        # Output after the first verdict is ignored, such as the error from `get-model` after `unsat`.
        return str(next(verdicts, result.RESULT_ERROR))
