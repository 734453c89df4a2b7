// The command line of scripts/fuzz, and the campaign itself.
import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { buildTargets } from './build.mjs';
import { measureCoverage } from './coverage.mjs';
import { engines } from './engines.mjs';
import { report } from './findings.mjs';
import { cores, filesIn, pooled, root, scratchFolder, UsageError } from './support.mjs';
import { findTargets, flawedNames, soundNames } from './targets.mjs';
import { reproduce, triage } from './triage.mjs';

const DEFAULT_SECONDS = 30;
const HELP = `Usage: scripts/fuzz [OPTION]... [TARGET]... [-- COMPILER ARGUMENT...]

Fuzzes on every core under ASan and UBSan, minimises what fails, and writes
findings.json and report.html. A TARGET is a name from --list (default: all but
the flawed ones), "flawed", or the source or program of your own libFuzzer target.

Options:
      --engine NAME       libfuzzer (default) or afl
      --seconds N         For each target (default ${DEFAULT_SECONDS})
      --runs N            Stop each instance after N executions instead
      --seed N            Repeat the random choices of a run
      --jobs N            How many instances at once (default: one for each core)
      --stop-at-failure   Leave a target at its first failure
  -o, --output DIR        Where the report goes (default fuzz-report)
      --corpus DIR        The seeds (default corpus/NAME beside the target)
      --dict FILE         The dictionary (default dict/NAME.dict beside the target)
      --baseline FILE     Accepted findings, as for mcp-assay
      --fail-on SEVERITY  The lowest severity that fails (default medium)
      --reproduce FILE    Run one input through one target, and show what it does
      --coverage          Only print the line coverage of the seeds
      --list              Only print the names of the targets`;

const TEXTS = ['engine', 'corpus', 'dict', 'baseline', 'fail-on', 'reproduce'];
const NUMBERS = ['seconds', 'runs', 'seed', 'jobs'];
const FLAGS = ['stop-at-failure', 'coverage', 'list'];

function readOptions(argv) {
  const dashes = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const typed = (names, type) => Object.fromEntries(names.map((name) => [name, { type }]));
  const { values, positionals } = parseArgs({
    args: argv.slice(0, dashes),
    allowPositionals: true,
    options: {
      ...typed([...TEXTS, ...NUMBERS], 'string'),
      ...typed(FLAGS, 'boolean'),
      output: { type: 'string', short: 'o' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  for (const name of NUMBERS.filter((number) => number in values)) {
    if (!/^[1-9]\d{0,8}$/.test(values[name]))
      throw new UsageError(`--${name} takes a whole number from 1, not "${values[name]}"`);
    values[name] = Number(values[name]);
  }
  if (values.engine && !Object.hasOwn(engines, values.engine))
    throw new UsageError(`--engine takes libfuzzer or afl, not "${values.engine}"`);
  return {
    engine: 'libfuzzer',
    output: 'fuzz-report',
    seconds: values.runs ? 0 : DEFAULT_SECONDS,
    seed: randomInt(1, 1e9),
    jobs: cores,
    ...values,
    words: positionals,
    compilerArguments: argv.slice(dashes + 1),
  };
}

/** Copies the seeds that pass to a folder, since no engine starts from one that fails. */
async function screenSeeds(target) {
  const folder = scratchFolder();
  const anyFails = target.seeds.length > 0 && (await reproduce(target, target.seeds));
  const failing = [];
  for (const seed of target.seeds) {
    if (anyFails && (await reproduce(target, [seed]))) failing.push(seed);
    else fs.copyFileSync(seed, path.join(folder, path.basename(seed)));
  }
  if (filesIn(folder).length === 0) fs.writeFileSync(path.join(folder, 'blank'), '\n');
  return { folder, failing };
}

const percent = (covered, lines) => `${((100 * covered) / lines).toFixed(1)}%`;

async function fuzzTarget(target, engine, instances, options) {
  const outcome = { target, executions: 0, seconds: 0, failures: [] };
  const { folder, failing } = await screenSeeds(target);
  const budget = { ...options, stopAtFailure: options['stop-at-failure'] };
  const started = Date.now();
  const ends = await Promise.allSettled(
    Array.from({ length: instances }, (_, at) =>
      engine.fuzz(target, folder, { ...budget, seed: options.seed + 100 * at }),
    ),
  );
  const runs = ends.flatMap((end) => end.value ?? []);
  outcome.seconds = (Date.now() - started) / 1000;
  outcome.error = ends.find((end) => end.reason)?.reason.message;
  outcome.executions = runs.reduce((sum, { executions }) => sum + executions, 0);
  Object.assign(
    outcome,
    await triage(target, engine, [...failing, ...runs.flatMap((r) => r.failures)]),
  );
  const kept = [folder, ...runs.map(({ corpus }) => corpus)].flatMap(filesIn);
  outcome.coverage = await measureCoverage(target, engine, kept);

  const { lines, lines_covered: covered } = outcome.coverage ?? {};
  console.error(
    `${target.name}: ${outcome.executions} executions in ${outcome.seconds.toFixed(1)} s, ` +
      `${lines ? `${percent(covered, lines)} of lines, ` : ''}${outcome.failures.length} failing`,
  );
  return outcome;
}

function describeParser({ except }, files) {
  const quoted = (words) => words.map((word) => `\`${word}\``).join(', ');
  const names = files.map((file) => path.relative(root, file));
  const folders = [...new Set(names.map((name) => `${path.dirname(name)}/`))];
  const where = names.length > 3 ? `${names.length} files in ${quoted(folders)}` : quoted(names);
  return `${where}${except ? `, except ${quoted(except)}` : ''}`;
}

async function printCoverage(targets, engine) {
  console.log('| Target | Parser | Lines | Covered |\n|---|---|--:|--:|');
  for (const target of targets) {
    const failure = await reproduce(target, target.seeds);
    if (failure) throw new Error(`${target.name}: a seed fails: ${failure.effect}`);
    const coverage = await measureCoverage(target, engine, target.seeds);
    if (!coverage?.lines) throw new Error(`${target.name}: no coverage could be measured`);
    const { files, lines, lines_covered: covered } = coverage;
    const cells = [
      `\`${target.name}\``,
      describeParser(target, files),
      lines,
      percent(covered, lines),
    ];
    console.log(`| ${cells.join(' | ')} |`);
  }
  return 0;
}

function runOneInput([target, other], input) {
  if (other) throw new UsageError('--reproduce takes one target');
  if (!fs.existsSync(input)) throw new UsageError(`${input} does not exist`);
  const env = {
    UBSAN_OPTIONS: 'print_stacktrace=1',
    ...process.env,
    LLVM_PROFILE_FILE: '/dev/null',
  };
  return spawnSync(target.program, [path.resolve(input)], { stdio: 'inherit', env }).status === 0
    ? 0
    : 1;
}

async function main() {
  const options = readOptions(process.argv.slice(2));
  if (options.help || options.list) {
    console.log(options.help ? HELP : [...soundNames(), ...flawedNames()].join('\n'));
    return 0;
  }
  const engine = engines[options.engine];
  const targets = findTargets(options.words, options);
  console.error(`Building ${targets.length} target(s) for ${engine.name}`);
  await buildTargets(targets, engine);
  if (options.reproduce) return runOneInput(targets, options.reproduce);
  if (options.coverage) return printCoverage(targets, engine);

  // Cores that no target would use run more instances, each with a seed of its own.
  fs.mkdirSync(options.output, { recursive: true });
  const instances = Math.max(1, Math.floor(options.jobs / targets.length));
  const fuzz = (target) => fuzzTarget(target, engine, instances, options);
  return report(await pooled(targets, options.jobs, fuzz), options);
}

try {
  process.exitCode = await main();
} catch (error) {
  console.error(`scripts/fuzz: ${error.message}`);
  process.exitCode = error instanceof UsageError || /^ERR_PARSE_ARGS/.test(error.code) ? 2 : 3;
}
