// The time of one tool call on each local back end, from request to reply.
import { spawnSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { startToolServer, withoutBackend } from '../../tests/support/toolserver.mjs';

const TARGET_RATIO = 1.5;
const ROUNDS = 10;
const CALLS_PER_ROUND = 40;

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const serve = (executor) => startToolServer({ testCommand: ['true'], executor });
const show = (label, ms) => console.log(`${label.padEnd(22)}${ms.toFixed(2).padStart(9)} ms`);

async function timeCalls(server, count, pauseMs = 0) {
  const times = [];
  for (let i = 0; i < count; i++) {
    if (pauseMs) await sleep(pauseMs);
    const started = performance.now();
    const result = await server.call('run_tests', {});
    times.push(performance.now() - started);
    if (result?.exitCode !== 0) throw new Error(result?.text ?? server.stderr);
  }
  return times;
}

/** Timed by a shell, whose fork costs far less than Node's would. No seccomp, no limits. */
function timeBare(workspace, count) {
  const bwrap = `bwrap --unshare-all --die-with-parent --ro-bind /usr /usr --symlink usr/lib /lib \
    --symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp --bind "$1" "$1" /usr/bin/true`;
  const script = `for ((i = 0; i < ${count}; i++)); do
    from=$EPOCHREALTIME; ${bwrap} || exit; echo $from $EPOCHREALTIME; done`;
  const options = { encoding: 'utf8', env: { PATH: process.env.PATH } };
  const shell = spawnSync('bash', ['-c', script, 'bash', workspace], options);
  if (shell.status !== 0) throw new Error(shell.stderr);
  const lines = shell.stdout.trim().split('\n');
  return lines.map((line) => line.split(' ')).map(([from, to]) => (to - from) * 1000);
}

async function compareWithBare() {
  const server = serve({ pool: 0 });
  const [ours, bare] = [[], []];
  await timeCalls(server, 20);
  for (let round = 0; round < ROUNDS; round++) {
    bare.push(...timeBare(server.workspace, CALLS_PER_ROUND));
    ours.push(...(await timeCalls(server, CALLS_PER_ROUND)));
  }
  await server.close();
  const ratio = median(ours) / median(bare);
  show('bare bwrap', median(bare));
  show('bubblewrap, cold', median(ours));
  console.log(`ratio ${ratio.toFixed(2)} (target: at most ${TARGET_RATIO})`);
  if (ratio > TARGET_RATIO) process.exitCode = 1;
}

/** Pooled calls are spaced so that the pool has refilled. */
async function coldAndPooled(backend, count) {
  const missing = withoutBackend(backend);
  if (missing) return console.log(`${backend}: skipped, ${missing}`);
  const cold = serve({ backend, pool: 0 });
  const coldMs = median(await timeCalls(cold, count));
  await cold.close();
  const pooled = serve({ backend, pool: 1 });
  const pooledMs = median(await timeCalls(pooled, count, 2 * coldMs + 20));
  await pooled.close();
  if (backend !== 'bubblewrap') show(`${backend}, cold`, coldMs);
  show(`${backend}, pooled`, pooledMs);
}

await compareWithBare();
const all = { bubblewrap: 41, gvisor: 15, microvm: 5 };
for (const [backend, count] of Object.entries(all)) await coldAndPooled(backend, count);
