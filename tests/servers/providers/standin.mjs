// What the stand-ins for sandbox providers share: machines that really run commands, each in a
// bubblewrap sandbox of its own folder, an HTTP server on loopback, and faults to order.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { bin, tempFolder } from '../../support/index.mjs';
import { sendJson } from '../lib/server.mjs';

export const KEY = `key-${randomBytes(12).toString('hex')}`;
export const newId = () =>
  randomBytes(8)
    .toString('hex')
    .replace(/[0189]/g, 'z');

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

const SYSTEM = ['/usr', '/bin', '/lib', '/lib64', '/etc/alternatives'];
const REFUSALS = {
  401: () => new Refusal(401, `the key ${KEY} is not valid`),
  429: () => new Refusal(429, 'too many requests'),
  quota: () => new Refusal(402, 'quota exceeded'),
};

class Machine {
  folder = tempFolder();
  children = new Set();

  constructor(home, details) {
    Object.assign(this, { home, id: newId() }, details);
  }

  /** The host's path for one of the machine's. */
  file(name) {
    const inside = path.relative(this.home, path.resolve(this.home, name));
    if (inside.startsWith('..')) throw new Refusal(403, `${name} is outside ${this.home}`);
    return path.join(this.folder, inside);
  }

  read(name) {
    if (!fs.existsSync(this.file(name))) throw new Refusal(404, 'no such file');
    return fs.readFileSync(this.file(name));
  }

  write = (name, bytes) => fs.writeFileSync(this.file(name), bytes);

  spawn(argv, { stdin = 'ignore', flags = [] } = {}) {
    const system = SYSTEM.flatMap((folder) => ['--ro-bind-try', folder, folder]);
    const walls = ['--unshare-all', '--die-with-parent', '--proc', '/proc', '--dev', '/dev'];
    const home = ['--dir', '/tmp', '--bind', this.folder, this.home, '--chdir', this.home];
    const child = spawn('bwrap', [...walls, ...system, ...home, ...flags, '--', ...argv], {
      stdio: [stdin, 'pipe', 'pipe'],
      env: { PATH: '/usr/bin:/bin' },
      detached: true,
    });
    this.children.add(child);
    return child.on('close', () => this.children.delete(child));
  }

  startAgent(args, { stdin, flags = [] }) {
    const agent = ['--as-pid-1', '--ro-bind', bin('assay-agent'), '/assay-agent', ...flags];
    return this.spawn(['/assay-agent', ...args], { stdin, flags: agent });
  }

  /** Resolves to the exit code. */
  run(argv, onOutput) {
    const child = this.spawn(argv);
    for (const name of ['stdout', 'stderr']) child[name].on('data', (data) => onOutput(name, data));
    return new Promise((resolve) => child.on('close', (code) => resolve(code ?? 137)));
  }

  end() {
    for (const { pid, exitCode, signalCode } of this.children)
      if (exitCode === null && signalCode === null) process.kill(-pid, 'SIGKILL');
  }
}

export class StandIn {
  machines = new Map();
  /** Every request, and the body of each create. */
  requests = [];
  created = [];
  /** How often the caller's own command was sent, as against tar. */
  runs = 0;
  /** `{ at, kind, times }`: at is create, run or destroy; kind 401, 429, quota, cut or vanish. */
  fault;
  servers = [];

  constructor(home, describeError) {
    Object.assign(this, { home, describeError });
  }

  /** Throws the refusal that is due at this point, and gives any other fault's kind. */
  strike(at) {
    const { fault } = this;
    if (fault?.at !== at || fault.times-- <= 0) return undefined;
    if (REFUSALS[fault.kind]) throw REFUSALS[fault.kind]();
    return fault.kind;
  }

  authorize(given, expected) {
    if (given !== expected) throw new Refusal(401, 'not authorized');
  }

  create(call, details = {}) {
    const fault = this.strike('create');
    const machine = new Machine(this.home, details);
    this.machines.set(machine.id, machine);
    this.created.push(call.json);
    if (fault === 'cut') call.response.destroy();
    return machine;
  }

  find(id, status = 404) {
    if (!this.machines.has(id)) throw new Refusal(status, 'no such sandbox');
    return this.machines.get(id);
  }

  destroy(id) {
    this.strike('destroy');
    this.find(id).end();
    this.machines.delete(id);
  }

  /** Counts a command unless it is tar, and gives the fault that is due for it. */
  admit(machine, isTar, goneStatus) {
    if (isTar) return undefined;
    this.runs++;
    const fault = this.strike('run');
    if (fault !== 'vanish') return fault;
    this.destroy(machine.id);
    throw new Refusal(goneStatus, 'no such sandbox');
  }

  /** Runs a command, and sends what `format` makes of its start, its output and its end. */
  async stream({ response }, machine, argv, format) {
    const fault = this.admit(machine, argv.slice(0, 2).includes('tar'), format.goneStatus ?? 404);
    if (fault === 'drop') return response.destroy();
    response.writeHead(200, { 'content-type': format.type }).write(format.start ?? '');
    const code = await machine.run(argv, (name, data) => response.write(format.output(name, data)));
    response.end(fault === 'cut' ? undefined : format.end(code));
  }

  /**
   * Serves `routes`, from "METHOD /path/:name" to a handler of (call, ...names). It gives JSON,
   * bytes, a status, or nothing if it has answered. `guard` sees each request first.
   */
  async listen(routes, { guard, socket } = {}) {
    const server = http.createServer(async (request, response) => {
      const chunks = await request.toArray().catch(() => []);
      const { method, headers } = request;
      const url = new URL(request.url, 'http://localhost');
      const call = { method, headers, url, body: Buffer.concat(chunks), response };
      try {
        if (call.body.length && headers['content-type'] === 'application/json')
          call.json = JSON.parse(call.body);
        this.requests.push(call);
        guard?.(call);
        const result = await route(routes, call);
        if (response.headersSent || response.destroyed) return;
        if (Buffer.isBuffer(result)) response.writeHead(200, BYTES).end(result);
        else if (typeof result === 'number') response.writeHead(result).end();
        else sendJson(response, 200, result);
      } catch (error) {
        sendJson(response, error.status ?? 500, this.describeError(error.message, error.status));
      }
    });
    this.servers.push(server);
    await new Promise((resolve) =>
      server.listen(socket ?? { port: 0, host: '127.0.0.1' }, resolve),
    );
    return socket ?? `http://127.0.0.1:${server.address().port}`;
  }

  close() {
    for (const machine of this.machines.values()) machine.end();
    for (const server of this.servers) server.close().closeAllConnections?.();
  }
}

const BYTES = { 'content-type': 'application/octet-stream' };

function route(routes, call) {
  for (const [pattern, handle] of Object.entries(routes)) {
    const expression = pattern.replace(/:\w+/g, '([^/]+)').replace('*', '(.+)');
    const match = new RegExp(`^${expression}$`).exec(`${call.method} ${call.url.pathname}`);
    if (match) return handle(call, ...match.slice(1).map(decodeURIComponent));
  }
  throw new Refusal(404, 'no such route');
}

/** The part "file" of a multipart form. */
export async function formFile({ body, headers }) {
  const form = await new Response(body, { headers }).formData();
  return { name: form.get('file').name, bytes: Buffer.from(await form.get('file').arrayBuffer()) };
}
