// How long a full scan takes, against the server's own start, and how that grows with its tools.
import fs from 'node:fs';
import path from 'node:path';
import { bin, readJson, servers, start, tempFolder } from '../../tests/support/index.mjs';
import { filesystem } from '../../tests/support/pairs.mjs';

const RUNS = Number(process.env.RUNS ?? 5);

async function median(measure) {
  const samples = [];
  for (let run = 0; run < RUNS; run++) samples.push(await measure());
  return samples.sort((a, b) => a.seconds - b.seconds)[RUNS >> 1];
}

/** Starts the server with no lab, and lists its tools. */
async function startAndList(program) {
  const began = performance.now();
  const server = start(program, [tempFolder()]);
  const clientInfo = { name: 'bench', version: '1' };
  const params = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo };
  for (const message of [
    { id: 1, method: 'initialize', params },
    { method: 'notifications/initialized' },
    { id: 2, method: 'tools/list' },
  ])
    server.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  await new Promise((resolve) =>
    server.child.stdout.on('data', () => server.stdout.includes('inputSchema') && resolve()),
  );
  const seconds = (performance.now() - began) / 1000;
  await server.stop();
  return { seconds };
}

/** The proportional resident KiB of mcp-assay and its workers together, without the target. */
function residentKib(pid) {
  try {
    if (path.basename(fs.readlinkSync(`/proc/${pid}/exe`)) !== 'mcp-assay') return 0;
    const own = /^Pss: +(\d+)/m.exec(fs.readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))[1];
    const children = fs.readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g);
    return (children ?? []).reduce((sum, child) => sum + residentKib(child), Number(own));
  } catch {
    return 0; // it has just ended
  }
}

async function scan(...command) {
  const folder = tempFolder();
  const began = performance.now();
  const running = start(bin('mcp-assay'), ['scan', '-o', folder, '--', ...command], {
    cwd: servers,
  });
  let peak = 0;
  const watch = setInterval(() => {
    peak = Math.max(peak, residentKib(running.child.pid));
  }, 25);
  const { code, output } = await running.ended;
  const seconds = (performance.now() - began) / 1000;
  clearInterval(watch);
  const { results } = readJson(path.join(folder, 'findings.json'));
  if (code !== 0 || results.some((result) => result.verdict === 'inconclusive'))
    throw new Error(`the scan was not a full pass:\n${output}`);
  const cases = results.reduce((sum, result) => sum + (result.cases ?? 0), 0);
  return { seconds, cases, mib: peak / 1024 };
}

const show = (label, { seconds, cases, mib }) =>
  console.log(
    `${label}: ${seconds.toFixed(2)} s${cases ? `, ${cases} cases, ${mib.toFixed(0)} MiB` : ''}`,
  );

function judge(label, value, limit) {
  console.log(`${label}: ${value.toFixed(1)} (target: at most ${limit})`);
  if (value > limit) process.exitCode = 1;
}

const server = filesystem('2025.7.1');
const alone = await median(() => startAndList(server));
const full = await median(() => scan(server, '{workspace}'));
const small = await median(() => scan('node', 'many-tools.mjs', '50'));
const large = await median(() => scan('node', 'many-tools.mjs', '500'));

console.log(`Medians of ${RUNS} runs`);
show('filesystem server, start and list', alone);
show('filesystem server, full scan', full);
show('50 tools', small);
show('500 tools', large);
judge('scan / start', full.seconds / alone.seconds, 10);
judge('500 tools / 50 tools', large.seconds / small.seconds, 12);
judge('MiB for 500 tools', large.mib, 100);
