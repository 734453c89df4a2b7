// A client of assay-toolserver over stdio, and a view of the processes that it starts.
import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import readline from 'node:readline';
import { bin, cache, root, start, tempFolder } from './index.mjs';

export const modern = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientCapabilities': {},
};

const installed = (program) => spawnSync('sh', ['-c', `command -v ${program}`]).status === 0;

export const guestImage = path.join(cache, 'guest/current');

/** A value for a test's `skip` option. Builds the guest image if the microVM lacks only that. */
export function withoutBackend(name) {
  if (name === 'gvisor') return !installed('runsc') && 'runsc is not installed';
  if (name !== 'microvm') return false;
  if (process.arch !== 'x64') return 'the microVM needs an x86-64 host';
  if (!installed('qemu-system-x86_64')) return 'qemu-system-x86 is not installed';
  if (fs.existsSync(guestImage)) return false;
  const built = spawnSync(path.join(root, 'scripts/build-guest'), { encoding: 'utf8' });
  return built.status !== 0 && built.stderr.trim();
}

/** A git repository with one commit, in a folder of its own beside `secret.txt`. */
export function makeWorkspace() {
  const files = { 'secret.txt': 'outside\n', 'work/README.md': 'first\n', 'work/src/a.txt': 'a\n' };
  const workspace = fs.realpathSync(path.join(tempFolder(files), 'work'));
  const git = (...args) => execFileSync('git', ['-C', workspace, ...args], { stdio: 'ignore' });
  git('init');
  git('add', '.');
  git('-c', 'user.name=test', '-c', 'user.email=test@example.invalid', 'commit', '-m', 'First');
  return workspace;
}

/** Starts a server. A reply resolves to undefined if the server ends first. */
export function startToolServer(settings = {}, options = {}) {
  const tools = [
    'read_file',
    'write_file',
    'list_directory',
    'git_diff',
    'run_tests',
    'run_command',
  ];
  const workspace = settings.workspace ?? makeWorkspace();
  const folder = tempFolder({ 'config.json': { schema: 1, workspace, tools, ...settings } });
  const config = path.join(folder, 'config.json');
  const server = start(bin('assay-toolserver'), ['--config', config], options);
  const waiting = new Map();
  let lastId = 0;

  readline.createInterface(server.child.stdout).on('line', (line) => {
    const reply = JSON.parse(line);
    waiting.get(reply.id)?.(reply);
    waiting.delete(reply.id);
  });
  server.child.on('close', () => {
    for (const resolve of waiting.values()) resolve();
  });

  const write = (message) =>
    server.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const expect = (id) => new Promise((resolve) => waiting.set(id, resolve));
  const request = (method, params) => {
    const id = ++lastId;
    write({ id, method, params });
    return Object.assign(expect(id), { id });
  };
  /** Resolves to the result, with `text` and the execution record's members added. */
  const call = (name, args) => {
    const reply = request('tools/call', { name, arguments: args, _meta: modern });
    const result = reply.then(
      (message) =>
        message && {
          ...message.result,
          ...message.result._meta['dev.mcp-assay/execution'],
          text: message.result.content.map((block) => block.text).join(''),
        },
    );
    const cancel = () =>
      write({ method: 'notifications/cancelled', params: { requestId: reply.id } });
    return Object.assign(result, { cancel });
  };
  const close = () => {
    server.child.stdin.end();
    return server.ended;
  };
  const sh = (command) => call('run_command', { command });
  return Object.assign(server, { workspace, expect, request, call, sh, close });
}

function readProc(pid, name) {
  try {
    return fs.readFileSync(`/proc/${pid}/${name}`, 'latin1');
  } catch {
    return '';
  }
}

const allProcesses = () => fs.readdirSync('/proc').filter((name) => /^\d+$/.test(name));

/** Every process below `pid`, zombies too. */
export function descendants(pid) {
  const children = readProc(pid, `task/${pid}/children`).split(' ').filter(Boolean);
  return children.flatMap((child) => [child, ...descendants(child)]);
}

export const isRunning = (pid) => /\) [^ZX] /.test(readProc(pid, 'stat'));

/** The live processes, whoever their parent is now, that have the folder mounted or name it. */
export const processesUsing = (folder) =>
  allProcesses().filter((pid) =>
    ['mountinfo', 'cmdline'].some((name) => readProc(pid, name).includes(folder)),
  );

/** A command that forks, ignores signals and never ends, and makes `marker` once it is under way. */
export function stubbornCommand() {
  const marker = `started-${randomBytes(4).toString('hex')}`;
  const command = `trap '' TERM INT HUP; setsid sleep 9999 & (sleep 9999 &); : > ${marker}; sleep 9999`;
  return { marker, command };
}
