// Paths and child processes, for the parts of scripts/fuzz.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = path.resolve(fileURLToPath(new URL('../..', import.meta.url)));
/** The ordinary build: it renders the report, and tells which sources a target needs. */
export const plainBuild = path.resolve(process.env.ASSAY_BIN ?? `${root}/build/bin`, '..');
export const cores = os.availableParallelism?.() ?? os.cpus().length;

/** A fault of the user's: shown with no stack, and exit code 2. */
export class UsageError extends Error {}

const OUTPUT_KEPT = 1 << 24;
const children = new Set();
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'assay-fuzz-'));

process.on('exit', () => {
  for (const child of children) killGroup(child);
  fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
  process.on(signal, () => process.exit(128 + os.constants.signals[signal]));

function killGroup(child) {
  try {
    process.kill(-child.pid, 'SIGKILL');
  } catch {
    // It has ended by itself.
  }
}

export const scratchFolder = () => fs.mkdtempSync(path.join(scratch, 'x'));

/** The paths of the files in a folder, which need not exist. */
export const filesIn = (folder) =>
  (fs.existsSync(folder) ? fs.readdirSync(folder, { withFileTypes: true }) : [])
    .filter((entry) => entry.isFile())
    .map((entry) => path.join(folder, entry.name))
    .sort();

/** Runs a program to its end, or for `seconds`. Gives its exit code and the end of its output. */
export function run(program, args, { env, seconds, cwd = scratch } = {}) {
  const child = spawn(program, args, {
    cwd,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  const result = { stdout: '', stderr: '', timedOut: false };
  const timer =
    seconds &&
    setTimeout(() => {
      result.timedOut = true;
      killGroup(child);
    }, seconds * 1000);
  children.add(child);
  for (const stream of ['stdout', 'stderr'])
    child[stream].setEncoding('utf8').on('data', (text) => {
      result[stream] = (result[stream] + text).slice(-OUTPUT_KEPT);
    });
  return new Promise((resolve) => {
    const finish = (code, problem = '') => {
      clearTimeout(timer);
      children.delete(child);
      resolve({ ...result, stderr: result.stderr + problem, code });
    };
    child.on('error', (error) => finish(127, `cannot start ${program}: ${error.code}`));
    child.on('close', (code) => finish(code ?? 128));
  });
}

export const lastLines = ({ stdout, stderr }, count = 20) =>
  `${stdout}${stderr}`.trim().split('\n').slice(-count).join('\n');

/** The same as run, but gives stdout, and throws unless the program succeeds. */
export async function output(program, args, options) {
  const result = await run(program, args, options);
  if (result.code !== 0) throw new Error(`${program} failed:\n${lastLines(result)}`);
  return result.stdout;
}

/** Maps `work` over `items`, with at most `width` at a time. */
export async function pooled(items, width, work) {
  const results = [];
  let next = 0;
  const worker = async () => {
    while (next < items.length) {
      const index = next++;
      results[index] = await work(items[index]);
    }
  };
  await Promise.all(Array.from({ length: width }, worker));
  return results;
}

export const shellWord = (word) =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
