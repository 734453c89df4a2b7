// Line coverage of a target's parser, by llvm-cov.
import path from 'node:path';
import { filesIn, output, run, scratchFolder } from './support.mjs';

const INPUTS_AT_ONCE = 500;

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
  const merge = await run(await llvmTool(engine, 'llvm-profdata'), ['merge', '-o', profile, ...raw]);
  if (merge.code !== 0) return undefined;

  const args = ['export', '-summary-only', `-instr-profile=${profile}`, target.program];
  const files = JSON.parse(await output(await llvmTool(engine, 'llvm-cov'), args))
    .data[0].files.filter(({ filename }) => target.covered?.includes(filename) ?? true)
    .map(({ filename, summary }) => ({ name: filename, ...summary.lines }));
  const total = (key) => files.reduce((sum, file) => sum + file[key], 0);
  return { lines: total('count'), lines_covered: total('covered'), files };
}
