// The guest agent's HTTP transport. Its stream transport is under every test of the executor.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { bin, freePort, start, waitForPort } from '../support/index.mjs';

const port = await freePort();
const jail = '--ro-bind / / --tmpfs /tmp --unshare-user --unshare-pid --as-pid-1 --die-with-parent';
const agent = start('bwrap', [
  ...jail.split(' '),
  ...['--ro-bind', bin('assay-agent'), '/tmp/agent', '--proc', '/proc'],
  ...[process.env.ASSAY_EMULATOR ?? [], '/tmp/agent', '--http', String(port)].flat(),
]);
await waitForPort(port);
after(() => agent.stop('SIGKILL'));

function frame(type, payload = '') {
  const header = Buffer.from(`${type}\0\0\0\0\0`);
  header.writeUInt32BE(Buffer.byteLength(payload), 2);
  return Buffer.concat([header, Buffer.from(payload)]);
}

const LIMITS = ['T60000', 'O1000000', 'M100000000', 'F1000000', 'P100000'];
const command = (...argv) =>
  frame('R', `${[...argv.map((word) => `a${word}`), 'd/tmp', ...LIMITS].join('\0')}\0`);

/** Gives the status, and the payloads of the reply joined by frame type. */
async function post(...frames) {
  const body = Buffer.concat(frames);
  const response = await fetch(`http://127.0.0.1:${port}/run`, { method: 'POST', body });
  const reply = { status: response.status };
  for (let rest = Buffer.from(await response.arrayBuffer()); rest.length > 0; ) {
    const [type, end] = [String.fromCharCode(rest[0]), 6 + rest.readUInt32BE(2)];
    reply[type] = Buffer.concat([reply[type] ?? Buffer.alloc(0), rest.subarray(6, end)]);
    rest = rest.subarray(end);
  }
  return reply;
}

test('commands run one after another, with binary input and output', async () => {
  const bytes = Buffer.from(Array.from({ length: 300_000 }, (_, i) => i % 256));
  const saved = await post(
    command('sh', '-c', 'cat > file; exit 3'),
    frame('I', bytes),
    frame('I'),
  );
  assert.equal(String(saved.Y), 'assay-agent 1');
  assert.equal(saved.X.readBigUInt64BE(8), 3n);
  assert.deepEqual((await post(command('cat', 'file'), frame('I'))).O, bytes);
});

test('a malformed request runs nothing, and the agent goes on', async () => {
  assert.equal((await post(Buffer.from('not frames'))).status, 400);
  assert.equal((await post(frame('R', 'atrue\0'))).X, undefined);
  const unfiltered = await post(frame('F', 'no BPF program'), command('echo', 'ran'));
  assert.match(String(unfiltered['!']), /seccomp/);
  assert.equal(unfiltered.O, undefined);
  assert.equal((await fetch(`http://127.0.0.1:${port}/ready`)).status, 200);
  assert.equal(String((await post(command('echo', 'ran'))).O), 'ran\n');
});
