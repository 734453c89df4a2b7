// 1,000 connections for two minutes, while the upstream is killed twice and at last the gateway.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import readline from 'node:readline';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { gatewayCommand, MODERN, send, startGateway, textOf } from '../support/gateway.mjs';
import { servers, tempFolder, waitFor } from '../support/index.mjs';

const CONNECTIONS = 1000;
const SECONDS = Number(process.env.SOAK_SECONDS ?? 120);
const lines = (file) => readline.createInterface({ input: fs.createReadStream(file) });
const status = (pid, file) => fs.readFileSync(`/proc/${pid}/${file}`, 'utf8');

test('no crossed reply, flat memory and a whole log', async (t) => {
  const ranFile = path.join(tempFolder(), 'ran');
  const tokens = Array.from({ length: 20 }, (_, i) => ({
    user: `user${i}`,
    token: `token-of-user-number-${i}`,
  }));
  const command = [process.execPath, path.join(servers, 'echo-fast.mjs'), ranFile];
  const env = { ASAN_OPTIONS: 'quarantine_size_mb=1' }; // or the sanitizer's own memory grows
  const gateway = await startGateway(
    t,
    { auth: { tokens }, upstreams: [{ name: 'echo', command, tools: ['echo'] }] },
    { env },
  );
  const { pid } = gateway.child;
  const counts = { answered: 0, failed: 0, crossed: 0, broken: 0 };
  let killed = false;

  // Every client uses the same request id, so only the message tells whose reply it is.
  async function work(index) {
    const version = index % 2 ? MODERN : '2025-11-25';
    const client = await gateway.as(tokens[Math.floor(index / 2) % tokens.length].token, {
      version,
    });
    const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
    for (let round = 0; !killed; round++) {
      const message = `${index}-${round}`;
      const reply = await client.call('echo', { message }, { id: 1, agent }).catch(() => {});
      if (!reply) counts.broken += !killed;
      else if (reply.last.error) counts.failed++;
      else counts[textOf(reply) === message ? 'answered' : 'crossed']++;
    }
    agent.destroy();
  }
  const workers = Array.from({ length: CONNECTIONS }, (_, index) => work(index));

  /** Stopped first, so that it dies with a call of every connection in flight. */
  async function killUpstream() {
    const upstream = Number(status(pid, `task/${pid}/children`));
    const headers = { authorization: `Bearer ${tokens[0].token}` };
    const metrics = async () => (await send(new URL('/metrics', gateway.url), { headers })).text;
    process.kill(upstream, 'SIGSTOP');
    await waitFor('all calls', async () =>
      (await metrics()).includes(`in_flight ${CONNECTIONS}\n`),
    );
    process.kill(upstream, 'SIGKILL');
  }

  const memory = [];
  for (let part = 1; part <= 6; part++) {
    const before = counts.answered;
    await sleep((SECONDS * 1000) / 6);
    await waitFor('more replies', () => counts.answered > before + 2 * CONNECTIONS);
    memory.push(Number(/VmRSS:\s+(\d+)/.exec(status(pid, 'status'))[1]) / 1024);
    if (part === 2 || part === 4) await killUpstream();
  }
  killed = true;
  await gateway.stop('SIGKILL');
  await Promise.all(workers);

  const unlogged = new Set();
  for await (const message of lines(ranFile)) unlogged.add(message);
  const ran = unlogged.size;
  for await (const line of lines(gateway.log))
    unlogged.delete(/"message":"(.*?)"},"decision":"allow"/.exec(line)?.[1]);
  const verified = await gatewayCommand(['verify', gateway.log]);
  t.diagnostic(
    `${JSON.stringify(counts)}; ${ran} ran; MiB: ${memory.map((m) => m.toFixed(1)).join(' ')}`,
  );
  t.diagnostic(verified.output.trim());
  assert.deepEqual([counts.crossed, counts.broken], [0, 0]);
  assert.equal(gateway.stderr.match(/upstream echo: it (ended|closed)/g).length, 2);
  assert.ok(memory.at(-1) <= memory[2] * 1.15);
  assert.ok(ran >= counts.answered);
  assert.deepEqual([...unlogged], []);
  assert.equal(verified.code, 0);
});
