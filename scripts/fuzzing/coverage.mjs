// Line coverage of a target's parser, by llvm-cov.
import path from 'node:path';
import { filesIn, output, run, scratchFolder } from './support.mjs';

const INPUTS_AT_ONCE = 500;
// A function's name, after its file's if it is static, its regions, then its lines and those missed.
const FUNCTION_ROW = /^(?:\S*:)?(\w+) +\d+ +\d+ +[\d.]+% +(\d+) +(\d+) /gm;

/** The tool that belongs to the engine's own clang: profiles of other versions do not mix. */
async function llvmTool(engine, name) {
  const env = { AFL_QUIET: '1' };
  return (await output(engine.compiler, [`-print-prog-name=${name}`], { env })).trim();
}

/** Gives {lines, lines_covered, files}, or undefined if the program has no profile counters. */
export async function measureCoverage(target, engine, inputs) {
  const folder = scratchFolder();
  const env = { LLVM_PROFILE_FILE: `${folder}/%m.profraw`, ASAN_OPTIONS: 'detect_leaks=0' };
  for (let at = 0; at < inputs.length; at += INPUTS_AT_ONCE)
    await run(target.program, inputs.slice(at, at + INPUTS_AT_ONCE), { env, seconds: 600 });
  const raw = filesIn(folder);
  const profile = path.join(folder, 'merged');
  const merge = await run(await llvmTool(engine, 'llvm-profdata'), [
    'merge',
    '-o',
    profile,
    ...raw,
  ]);
  if (merge.code !== 0) return undefined;

  const cov = await llvmTool(engine, 'llvm-cov');
  const subject = [target.program, `-instr-profile=${profile}`];
  const [{ files }] = JSON.parse(await output(cov, ['export', '-summary-only', ...subject])).data;
  const names = files
    .map((file) => file.filename)
    .filter((n) => target.covered?.includes(n) ?? true);
  if (names.length === 0) return undefined;

  const table = await output(cov, ['report', '-show-functions', ...subject, ...names]);
  const coverage = { files: names, lines: 0, lines_covered: 0 };
  for (const [, name, lines, missed] of table.matchAll(FUNCTION_ROW)) {
    if (name === 'TOTAL' || target.except?.includes(name)) continue;
    coverage.lines += Number(lines);
    coverage.lines_covered += lines - missed;
  }
  return coverage;
}
