// Runs solc's SMTChecker on contracts with the `z3` or `eld` on PATH, through solc-js's SMT callback.
//
//     node smtchecker.js [-model | -ssol] CONTRACT.sol...
//
// Prints JSON: for each contract, the line numbers of the safe and the violated assertions, the
// invariants, and the solver time in seconds. With -model, solc also parses each model.
// -ssol does the same, and selects Eldarica.
const fs = require('fs');
const path = require('path');
const solc = require('solc');
const { smtCallback } = require('solc/smtchecker');
const { availableSolvers, smtSolver } = require('solc/smtsolver');

const options = process.argv.slice(2).filter((argument) => argument.startsWith('-'));
const files = process.argv.slice(2).filter((argument) => !argument.startsWith('-'));
const solverName = options.includes('-ssol') ? 'Eldarica' : 'z3';
const defaultSolver = availableSolvers.find((solver) => solver.name === solverName);
const solver = { ...defaultSolver, params: [defaultSolver.params, ...options].join(' ') };

function checkContract(file) {
  const content = fs.readFileSync(file, 'utf8');
  const modelChecker = {
    engine: 'chc',
    solvers: ['smtlib2'],
    targets: ['assert'],
    invariants: ['contract'],
    showProvedSafe: true,
    showUnproved: true,
  };
  const input = { language: 'Solidity', sources: { contract: { content } }, settings: { modelChecker } };
  let seconds = 0;
  const solveAndMeasureTime = (query) => {
    const start = performance.now();
    try {
      return smtSolver(query, solver);
    } finally {
      seconds += (performance.now() - start) / 1000;
    }
  };
  const output = solc.compile(JSON.stringify(input), { smtSolver: smtCallback(solveAndMeasureTime) });
  const reports = JSON.parse(output).errors ?? [];
  const errorReport = reports.find((report) => report.severity === 'error');
  if (errorReport) throw new Error(`${file}: ${errorReport.formattedMessage}`);
  const filterReports = (text) => reports.filter((report) => report.message.includes(text));
  const getLineNumber = (report) => content.slice(0, report.sourceLocation.start).split('\n').length;
  return {
    holds: filterReports('check is safe').map(getLineNumber),
    fails: filterReports('violation happens here').map(getLineNumber),
    invariants: filterReports('Contract invariant').map((report) => report.message),
    seconds,
  };
}

console.log(JSON.stringify(Object.fromEntries(files.map((file) => [path.parse(file).name, checkContract(file)]))));
