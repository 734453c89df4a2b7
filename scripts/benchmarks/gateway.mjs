// Correct calls a second, and memory, of `wrap` and two npm bridges before the same echo server.
import fs from 'node:fs';
import path from 'node:path';
import { send } from '../../tests/support/gateway.mjs';
import {
  bin,
  freePort,
  npmInstall,
  root,
  run,
  servers,
  start,
  tempFolder,
  waitForPort,
} from '../../tests/support/index.mjs';

const TARGET = 10;
const WARM_UP_SECONDS = 3;
const SECONDS = Number(process.env.BENCH_SECONDS ?? 10);
const VERSION = '2025-06-18';
const echo = [process.execPath, path.join(servers, 'echo-fast.mjs')];
const peers = path.join(npmInstall('mcp-proxy@6.7.19', 'supergateway@4.0.0'), 'node_modules/.bin');
const tokenFile = path.join(tempFolder(), 'token');

// supergateway has no option for its address, and a benchmark must not listen beyond loopback.
const loopbackOnly = ['--import', path.join(root, 'tests/support/loopback-only.mjs')];
const node = (program, ...args) => [
  process.execPath,
  ...loopbackOnly,
  path.join(peers, program),
  ...args,
];
const contenders = {
  'assay-gateway': (port) => [
    bin('assay-gateway'),
    'wrap',
    '--port',
    port,
    '--token-file',
    tokenFile,
    '--rate',
    '0',
    '--',
    ...echo,
  ],
  'mcp-proxy': (port) =>
    node('mcp-proxy', '--host', '127.0.0.1', '--port', port, '--server', 'stream', '--', ...echo),
  supergateway: (port) =>
    node(
      'supergateway',
      '--port',
      port,
      '--outputTransport',
      'streamableHttp',
      '--stateful',
      '--logLevel',
      'none',
      '--stdio',
      echo.join(' '),
    ),
};

async function openSession(url) {
  const headers = {
    Authorization: `Bearer ${fs.readFileSync(tokenFile, 'utf8')}`,
    'Content-Type': 'application/json',
    Accept: 'application/json, text/event-stream',
  };
  const params = {
    protocolVersion: VERSION,
    capabilities: {},
    clientInfo: { name: 'bench', version: '1' },
  };
  const hello = await send(url, {
    headers,
    body: { jsonrpc: '2.0', id: 0, method: 'initialize', params },
  });
  headers['Mcp-Session-Id'] = hello.headers['mcp-session-id'];
  headers['MCP-Protocol-Version'] = VERSION;
  await send(url, { headers, body: { jsonrpc: '2.0', method: 'notifications/initialized' } });
  return Object.entries(headers).flatMap(([name, value]) => ['-H', `${name}: ${value}`]);
}

async function load(url, seconds) {
  const script = path.join(root, 'scripts/benchmarks/gateway.lua');
  const options = ['-t1', '-c16', `-d${seconds}s`, '-s', script, ...(await openSession(url))];
  const { stdout } = await run('wrk', [...options, url]);
  const [correct, all, microseconds] = /^result (.*)/m.exec(stdout)[1].split(' ').map(Number);
  return { correct, wrong: all - correct, rate: (correct * 1e6) / microseconds };
}

/** Of the gateway's own process, without the echo server. */
function usage(pid) {
  const [peak] = /(?<=VmHWM:\s+)\d+/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'));
  const [user, system] = fs
    .readFileSync(`/proc/${pid}/stat`, 'utf8')
    .split(') ')[1]
    .split(' ')
    .slice(11);
  return { mebibytes: peak / 1024, cpuMicroseconds: (Number(user) + Number(system)) * 10_000 };
}

async function measure(command) {
  const port = await freePort();
  const [program, ...args] = command(String(port));
  const running = start(program, args);
  const url = `http://127.0.0.1:${port}/mcp`;
  await waitForPort(port);
  await load(url, WARM_UP_SECONDS);
  const before = usage(running.child.pid);
  const result = await load(url, SECONDS);
  const after = usage(running.child.pid);
  await running.stop();
  return {
    ...result,
    ...after,
    cpu: (after.cpuMicroseconds - before.cpuMicroseconds) / result.correct,
  };
}

const row = (name, ...cells) =>
  console.log(name.padEnd(15) + cells.map((cell) => `${cell}`.padStart(13)).join(''));
const results = [];
row('', 'calls/s', 'wrong', 'CPU µs/call', 'peak MiB');
for (const [name, command] of Object.entries(contenders)) {
  const result = await measure(command);
  row(
    name,
    result.rate.toFixed(0),
    result.wrong,
    result.cpu.toFixed(1),
    result.mebibytes.toFixed(1),
  );
  results.push(result);
}
const [ours, ...others] = results;
const [faster] = others.sort((a, b) => b.rate - a.rate);
const ratios = [ours.rate / faster.rate, faster.mebibytes / ours.mebibytes];
console.log(
  `Against the faster peer: ${ratios[0].toFixed(1)} times the calls, in 1/${ratios[1].toFixed(1)} of the memory (target: ${TARGET})`,
);
process.exitCode = Math.min(...ratios) >= TARGET && ours.wrong === 0 ? 0 : 1;
