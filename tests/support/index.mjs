// What end-to-end tests and benchmarks share. Run one with: node tests/e2e/NAME.test.mjs
import { execFileSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url)).replace(/\/$/, '');
export const servers = path.join(root, 'tests/servers');
export const shared = path.resolve(root, '../shared');
export const cache = path.join(
  process.env.XDG_CACHE_HOME || path.join(os.homedir(), '.cache'),
  'mcp-assay',
);

/** The path of one of our programs. */
export const bin = (name) => path.resolve(root, process.env.ASSAY_BIN ?? 'build-test/bin', name);

/** A value for a test's `skip` option: false if the public test file is there, else the reason. */
export const withoutShared = (name) =>
  !fs.existsSync(path.join(shared, name)) && `../shared/${name} is not there`;

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'assay-test-'));
const children = new Set();
fs.chmodSync(scratch, 0o755);
process.on('exit', () => {
  for (const child of children) child.kill('SIGKILL');
  fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});

/** A fresh folder, removed at exit, holding `files`: path to text, bytes or a JSON value. */
export function tempFolder(files = {}) {
  const folder = fs.mkdtempSync(path.join(scratch, 'x'));
  for (const [name, content] of Object.entries(files)) {
    const plain = typeof content === 'string' || Buffer.isBuffer(content);
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), plain ? content : JSON.stringify(content, null, 2));
  }
  return folder;
}

export const readJson = (file) => JSON.parse(fs.readFileSync(file, 'utf8'));

/**
 * Starts a program; `env` adds to ours. The result gathers `stdout`, `stderr` and `output` (both).
 * `ended` resolves to it with `code` and `signal` set, and rejects if a sanitizer spoke.
 */
export function start(program, args = [], { env, input, ...options } = {}) {
  const child = spawn(program, args, { ...options, env: { ...process.env, ...env } });
  const running = { child, stdout: '', stderr: '', output: '' };
  children.add(child);
  for (const stream of ['stdout', 'stderr']) {
    child[stream]?.setEncoding('utf8').on('data', (text) => {
      running[stream] += text;
      running.output += text;
    });
  }
  child.stdin?.on('error', () => {});
  if (input !== undefined) child.stdin.end(input);
  running.ended = new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (code, signal) => {
      children.delete(child);
      Object.assign(running, { code, signal });
      if (/^==\d+==ERROR: \w+Sanitizer|^\S+: runtime error: /m.test(running.stderr))
        reject(new Error(`${program}: ${running.stderr}`));
      else resolve(running);
    });
  });
  running.stop = (signal = 'SIGTERM') => {
    child.kill(signal);
    return running.ended;
  };
  return running;
}

/** Runs a program to its end. */
export const run = (program, args, options) =>
  start(program, args, { input: '', timeout: 600_000, ...options }).ended;

/** Runs mcp-assay in tests/servers, unless `cwd` says otherwise. */
export const assay = (args, options) => run(bin('mcp-assay'), args, { cwd: servers, ...options });

/** Runs a command that writes a report, and adds `folder`, `report` and its `confirmed` findings. */
export async function assayReport([command, ...args], options) {
  const folder = tempFolder();
  // A busy machine must not look like a hang. A test of timeouts gives its own, which win.
  const limits = ['--start-timeout', '180', '--call-timeout', '180', '--tool-time', '3600'];
  const patience = command === 'scan' ? limits : [];
  const result = await assay([command, '-o', folder, ...patience, ...args], options);
  const file = path.join(folder, 'findings.json');
  const report = fs.existsSync(file) ? readJson(file) : undefined;
  const confirmed = report?.findings.filter((finding) => finding.confidence === 'confirmed');
  return { ...result, folder, report, confirmed };
}

/** Resolves to the first true value of `probe`. The deadline only ends a test that is stuck. */
export async function waitFor(what, probe, deadlineMs = 120_000) {
  for (const deadline = Date.now() + deadlineMs; Date.now() < deadline; await sleep(20)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`gave up waiting for ${what}`);
}

/**
 * A free loopback port, for a program that cannot take port 0. It lies below the range that the
 * kernel hands to clients, in a block of this process's own, so that no parallel test takes it.
 */
export async function freePort() {
  for (;;) {
    const port = 10_000 + (process.pid % 440) * 50 + (portsGiven++ % 50);
    const server = net.createServer();
    const free = await new Promise((resolve) => {
      server.on('error', () => resolve(false)).listen(port, '127.0.0.1', () => resolve(true));
    });
    if (free) return new Promise((resolve) => server.close(() => resolve(port)));
  }
}
let portsGiven = 0;

export const waitForPort = (port, host = '127.0.0.1') =>
  waitFor(
    `port ${port}`,
    () =>
      new Promise((resolve) => {
        const socket = net.connect(port, host, () => resolve(socket.destroy()));
        socket.on('error', () => resolve(false));
      }),
  );

/** Installs pinned npm packages together, outside the project and with no scripts; gives the folder. */
export function npmInstall(...packages) {
  const folder = path.join(cache, 'npm', packages.join('+').replaceAll('/', '_').slice(0, 200));
  if (fs.existsSync(folder)) return folder;
  fs.mkdirSync(path.dirname(folder), { recursive: true });
  const draft = fs.mkdtempSync(`${folder}.draft-`);
  fs.chmodSync(draft, 0o755);
  fs.writeFileSync(path.join(draft, 'package.json'), '{"private": true}');
  const flags = ['--ignore-scripts', '--no-audit', '--no-fund', '--save-exact', '--loglevel=error'];
  try {
    execFileSync('npm', ['install', ...flags, ...packages], { cwd: draft, stdio: 'pipe' });
    if (!fs.existsSync(folder)) fs.renameSync(draft, folder);
  } finally {
    fs.rmSync(draft, { recursive: true, force: true });
  }
  return folder;
}
