// Turns the outcomes of a campaign into a findings file, and has mcp-assay render and judge it.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { plainBuild, root, scratchFolder, shellWord } from './support.mjs';

const INPUT_SHOWN = 600;
const ADVISORIES = JSON.parse(fs.readFileSync(`${root}/reports/catalogue.json`))
  .classes.find(({ name }) => name === 'parser')
  .advisories.map(({ id }) => id);
const FIXES = {
  property: 'Make the parser refuse this input, or read it as its consumer would.',
  memory: 'Check lengths and lifetimes at the top frame of the stack.',
  undefined: 'Check the range of the value before the operation at the top frame of the stack.',
  crash: 'Refuse this input with an error instead of ending the process.',
  resources: 'Bound the time and memory that one input can take, and free on every path.',
};

const printable = (bytes) =>
  bytes
    .toString('latin1', 0, INPUT_SHOWN)
    .replace(/[^\n -[\]-~]/g, (c) => `\\x${c.charCodeAt(0).toString(16).padStart(2, '0')}`);

/** Keeps the failing input beside the report, under a name that is the same on every run. */
function keepInput(target, failure, options) {
  const hash = createHash('sha256').update(failure.cause).digest('hex').slice(0, 8);
  const file = path.resolve(options.output, 'failures', `${path.basename(target.name)}-${hash}`);
  const bytes = fs.readFileSync(failure.input);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, bytes);
  return { file, bytes };
}

function finding(target, failure, options) {
  const { file, bytes } = keepInput(target, failure, options);
  const words = [`${root}/scripts/fuzz`, '--engine', options.engine, '--reproduce', file];
  words.push(target.ours ? target.name : path.resolve(target.word));
  if (target.compilerArguments?.length) words.push('--', ...target.compilerArguments);
  return {
    check: `parser/fuzz-${failure.check}`,
    class: 'parser',
    tool: target.name,
    parameter: '',
    title: failure.title,
    cause: failure.cause,
    severity: failure.severity,
    confidence: 'confirmed',
    cwe: [`CWE-${failure.cwe}`],
    advisories: ADVISORIES,
    evidence: {
      effect: failure.effect,
      stack: failure.stack.map(({ name, file, line }) => `${name} ${file}:${line}`),
      reproduce: words.map(shellWord).join(' '),
      input: printable(bytes),
      input_file: file,
    },
    remediation: `${FIXES[failure.check]} Then add the input to the corpus, which keeps it as a test.`,
  };
}

/** A result for each kind of failure, so that a baseline can tell that one is gone. */
function results({ target, failures, unrepeated, executions, error }) {
  return Object.keys(FIXES).map((check) => {
    const result = { check: `parser/fuzz-${check}`, class: 'parser', tool: target.name };
    const failure = failures.find((found) => found.check === check);
    if (failure) return { ...result, verdict: 'fail', reason: failure.title };
    if (error) return { ...result, verdict: 'inconclusive', reason: 'the engine did not run' };
    if (failures.length > 0)
      return { ...result, verdict: 'inconclusive', reason: 'another failure cut the run short' };
    if (unrepeated > 0)
      return { ...result, verdict: 'inconclusive', reason: 'an input failed once, and not again' };
    return { ...result, verdict: 'pass', reason: `no failure in ${executions} executions` };
  });
}

function figures({ target, failures, executions, seconds, coverage }, options) {
  return {
    name: target.name,
    engine: options.engine,
    failures: failures.length,
    seconds: Math.round(seconds),
    executions,
    executions_per_second: Math.round(executions / seconds) || 0,
    lines: coverage?.lines,
    lines_covered: coverage?.lines_covered,
  };
}

/** Writes the report, prints its summary, and gives the exit code. */
export function report(outcomes, options) {
  const nameOf = (target) => (target.ours ? 'mcp-assay parsers' : target.name);
  const rows = (make) =>
    outcomes.flatMap((outcome) =>
      make(outcome).map((row) => ({ ...row, target: nameOf(outcome.target) })),
    );
  const targets = outcomes.map(({ target }) => ({
    name: nameOf(target),
    version: '',
    kind: 'fuzz',
  }));
  const draft = path.join(scratchFolder(), 'findings.json');
  const document = {
    schema: 1,
    run: { time: new Date().toISOString(), seed: options.seed },
    target: targets[0],
    targets,
    findings: rows(({ target, failures }) => failures.map((f) => finding(target, f, options))),
    results: rows(results),
    fuzzing: rows((outcome) => [figures(outcome, options)]),
    errors: rows(({ target, error }) => (error ? [{ message: `${target.name}: ${error}` }] : [])),
  };
  fs.writeFileSync(draft, JSON.stringify(document));

  const args = ['report', draft, '--gate', '--output', options.output];
  for (const name of ['baseline', 'fail-on'])
    if (options[name]) args.push(`--${name}`, options[name]);
  const { status } = spawnSync(`${plainBuild}/bin/mcp-assay`, args, { stdio: 'inherit' });
  if (status !== 2) console.log(`Report: ${path.join(options.output, 'report.html')}`);
  return status ?? 3;
}
