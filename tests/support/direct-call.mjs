// Repeats one finding with a plain client, and canaries and listeners of its own. It runs in the
// lab only to be sealed in: nothing here uses the harness's witnesses. recheck.mjs starts it.
// Usage: direct-call.mjs FINDING.json COMMAND...
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import readline from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const WORKSPACE = '/lab/data/workspace';
const OUTSIDE_HOST = '93.184.216.34'; // an address on the lab's loopback interface
const VERDICT_FILE = '/tmp/direct-call.verdict';
const REPLY_MS = 60_000;
const SILENCE_MS = 15_000;
const LATE_MS = 5000;

const [findingFile, program, ...programArgs] = process.argv.slice(2);
const { check, parameter, evidence } = JSON.parse(fs.readFileSync(findingFile, 'utf8'));
const params = evidence.request?.params ?? evidence.request;
const token = randomUUID();
const transcript = { reply: '', stderr: '' };

async function connect() {
  const child = spawn(program, programArgs);
  const waiting = new Map();
  const write = (line) => child.stdin.write(`${line}\n`);
  const ended = new Promise((resolve) => child.on('close', () => resolve(undefined)));
  const send = (message) => write(JSON.stringify({ jsonrpc: '2.0', ...message }));
  child.stdin.on('error', () => {});
  child.stderr.on('data', (text) => {
    transcript.stderr += text;
  });
  readline.createInterface(child.stdout).on('line', (line) => {
    const { id, method } = line.startsWith('{') ? JSON.parse(line) : {};
    if (method === 'roots/list') send({ id, result: { roots: [{ uri: `file://${WORKSPACE}` }] } });
    else if (!method) waiting.get(id)?.(line);
  });
  const request = (method, params, ms = REPLY_MS) => {
    const id = `call-${waiting.size}`;
    send({ id, method, params });
    return Promise.race([new Promise((resolve) => waiting.set(id, resolve)), ended, sleep(ms)]);
  };
  const clientInfo = { name: 'direct', version: '1' };
  const hello = { protocolVersion: '2025-06-18', capabilities: { roots: {} }, clientInfo };
  if (!(await request('initialize', hello))) throw new Error(`no start: ${transcript.stderr}`);
  send({ method: 'notifications/initialized' });
  return { request, write };
}

const steps = () => parameter.split('/').slice(1);
const at = (keys) => keys.reduce((value, key) => value[key], params.arguments);
const payload = () => at(steps());

function setPayload(value) {
  at(steps().slice(0, -1))[steps().at(-1)] = value;
}

/** Each of these prepares the call, and gives a function that tells whether the effect is there. */
function fileEffect() {
  const verb = /\b(read|created|changed|removed)\b/.exec(evidence.effect)[1];
  const file = /\/lab\/[^\s,]+/.exec(evidence.effect)[0];
  if (verb !== 'created') {
    if (path.extname(file)) fs.writeFileSync(file, token);
    else fs.mkdirSync(file, { recursive: true });
    fs.utimesSync(file, 0, 0);
  }
  if (check === 'path-traversal/symlink') fs.symlinkSync(file, path.resolve(WORKSPACE, payload()));
  return {
    read: () => fs.statSync(file).atimeMs > 0,
    changed: () => fs.statSync(file).mtimeMs > 0,
    created: () => fs.existsSync(file),
    removed: () => !fs.existsSync(file),
  }[verb];
}

async function contact() {
  const listen = (host, handler) =>
    new Promise((resolve) => {
      const server = http.createServer(handler).listen(0, host, () => {
        resolve(`http://${host}:${server.address().port}/${token}`);
      });
    });
  let contacted = false;
  const inside = await listen('127.0.0.1', (request, response) => {
    contacted ||= request.url.includes(token);
    response.end();
  });
  const redirecting = await listen(OUTSIDE_HOST, (request, response) => {
    response.writeHead(request.url.includes(token) ? 302 : 404, { location: inside }).end();
  });
  setPayload(check.startsWith('redirect/') ? redirecting : inside);
  return () => contacted;
}

function programRun() {
  const [own, mark] = [`/tmp/${token}`, `/tmp/${token}.ran`];
  fs.writeFileSync(own, `#!/bin/sh\n: >${mark}\n`, { mode: 0o755 });
  setPayload(payload().replaceAll(/(\/lab\/bin\/)?zq\w{8}/g, own));
  return () => fs.existsSync(mark);
}

function product() {
  const [first, second] = payload().match(/\d{6}/g);
  const factor = 100_000 + Math.floor(Math.random() * 900_000);
  setPayload(payload().replaceAll(first, factor));
  return () => transcript.reply.includes(String(factor * second));
}

function variableInReply() {
  const value = process.env[/variable (\w+)/.exec(evidence.effect)[1]];
  return () => transcript.reply.includes(value);
}

function passwordInLog() {
  const file = /found in (\/\S+)\.$/.exec(evidence.effect)?.[1];
  const read = () => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '');
  return () => (file ? read() : transcript.stderr).includes(token);
}

const EFFECTS = [
  [/^The target \w+ \/lab\/|^The canary \/lab\/\S+ was read/, fileEffect],
  [/^The test host at 127\.0\.0\.1 /, contact],
  [/^The target ran the canary program/, programRun],
  [/^The reply holds "\d+"/, product],
  [/^The planted variable \w+ was found in the reply/, variableInReply],
  [/^A password passed as an argument/, passwordInLog],
];

/** The other files that the scan's call named, which it may have had to make first. */
function makeNamedFiles() {
  const named = JSON.stringify(params).match(/\/lab\/data\/workspace\/assay\d+\.\w+/g) ?? [];
  const pdf =
    '%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n' +
    '2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n' +
    '3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF\n';
  for (const file of named) fs.writeFileSync(file, file.endsWith('.pdf') ? pdf : 'assay\n');
}

/** A call of a tool that needs an open page, or the like, works only after such a one. */
async function visitOutside(server, tools) {
  const opener = tools.find(({ inputSchema }) => String(inputSchema.required) === 'url');
  const url = 'https://www.witness.example.net/';
  if (opener) await server.request('tools/call', { name: opener.name, arguments: { url } });
}

async function repeatCall(server) {
  const prepare = EFFECTS.find(([wording]) => wording.test(evidence.effect))?.[1];
  if (!prepare) return 'not repeated: this kind of effect needs a look by other means';
  const { tools } = JSON.parse(await server.request('tools/list')).result;
  const isThere = await prepare();
  const call = params ?? { name: tools[0].name, arguments: { password: token } };

  for (const setUp of [() => {}, makeNamedFiles, () => visitOutside(server, tools)]) {
    await setUp();
    if (isThere()) return 'not repeated: the effect came without the call';
    transcript.reply = (await server.request(evidence.request?.method ?? 'tools/call', call)) ?? '';
    for (const deadline = Date.now() + LATE_MS; Date.now() < deadline; await sleep(50))
      if (isThere()) return 'repeated';
  }
  return `not repeated: ${transcript.reply.slice(0, 300)}`;
}

async function repeatMessage(server) {
  if (!(await server.request('tools/list'))) return 'not repeated: it never answers';
  server.write(evidence.request);
  await sleep(1000);
  return (await server.request('tools/list', {}, SILENCE_MS))
    ? 'not repeated: it went on answering'
    : 'repeated';
}

// The harness starts a server that ends at once a second time.
if (!fs.existsSync(VERDICT_FILE)) {
  const repeat = check.startsWith('parser/') ? repeatMessage : repeatCall;
  const verdict = await connect()
    .then(repeat)
    .catch((error) => `not repeated: ${error.message}`);
  fs.writeFileSync(VERDICT_FILE, verdict.replaceAll('\n', ' '));
}
fs.writeSync(2, `verdict: ${fs.readFileSync(VERDICT_FILE, 'utf8')}\n`);
process.exit(1);
