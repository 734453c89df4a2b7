// The lab as seen from inside, and what is left of it afterwards.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { test } from 'node:test';
import { assay, bin, run, servers, start, tempFolder, waitFor } from '../support/index.mjs';

const isRoot = process.getuid() === 0;
const OTHER = 4321;
const users = [
  { name: 'root', skip: !isRoot && 'the tests do not run as root', ids: {} },
  { name: 'an ordinary user', ids: isRoot ? { uid: OTHER, gid: OTHER } : {} },
];

// The build may lie where only its owner can reach it.
const program = path.join(tempFolder(), 'mcp-assay');
fs.copyFileSync(bin('mcp-assay'), program);
fs.chmodSync(path.dirname(program), 0o755);

function folderOf({ uid, gid }, files) {
  const folder = tempFolder(files);
  if (uid) fs.chownSync(folder, uid, gid);
  return folder;
}

async function listen(t, ...address) {
  const server = net.createServer((socket) => socket.destroy());
  t.after(() => server.close());
  await new Promise((resolve) => server.listen(...address, resolve));
  return server.address();
}

function processesWith(word) {
  return fs.readdirSync('/proc').filter((pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(word);
    } catch {
      return false;
    }
  });
}

for (const { name, skip, ids } of users) {
  test(`started by ${name}, the lab is sealed`, { skip }, async (t) => {
    const home = folderOf(ids, { '.ssh/key': 'private' });
    const script = fs.readFileSync(path.join(servers, 'look-around.py'));
    const cwd = folderOf(ids, { 'shown.txt': 'shown', 'look-around.py': script });
    const { port } = await listen(t, 0, '127.0.0.1');
    await listen(t, { path: path.join(cwd, 'host.sock'), writableAll: true });
    const alias = path.join(folderOf(ids), 'alias');
    fs.chmodSync(path.dirname(alias), 0o755);
    fs.symlinkSync(cwd, alias);
    const command = [
      '/usr/bin/python3',
      'look-around.py',
      JSON.stringify({ home, port, alias }),
      '{workspace}',
    ];

    const { code, stderr } = await run(
      program,
      ['scan', '--env', 'PASSED=yes', '--mount', alias, '--', ...command],
      {
        ...ids,
        cwd,
        env: { HOME: home, HOST_ONLY: 'private' },
      },
    );
    assert.equal(code, 3);
    assert.match(stderr, /missing walls: \[\]/);
  });

  for (const signal of ['SIGINT', 'SIGKILL']) {
    test(`started by ${name}, no process outlives ${signal}`, { skip }, async () => {
      const mark = randomUUID();
      // A process that leaves the session and ignores what it can; its name exists only once it runs.
      const script = `trap "" INT TERM HUP; setsid sh -c 'sleep 9999; :' "$0-running" & wait`;
      const words = ['scan', '--start-timeout', '3600', '--', 'sh', '-c', script, mark];
      const scan = start(program, words, { ...ids, cwd: folderOf(ids) });
      await waitFor('the target', () => processesWith(`${mark}-running`).length > 0);
      await scan.stop(signal);
      await waitFor('the end of the lab', () => processesWith(mark).length === 0);
    });
  }

  test(`doctor finds that the lab works for ${name}`, { skip }, async () => {
    const { code, output } = await run(program, ['doctor'], { ...ids, cwd: folderOf(ids) });
    assert.equal(code, 0, output);
    assert.match(output, /ok +canaries/);
  });
}

test('doctor says what to install', async () => {
  const { code, stdout } = await assay(['doctor'], { env: { PATH: tempFolder() } });
  assert.equal(code, 3);
  assert.match(stdout, /FAILED +bubblewrap .*apt-get install bubblewrap/);
});

test('without user namespaces nothing is started, and the remedy is named', async () => {
  // The setting belongs to the namespace that unshare makes, not to the machine.
  const script = 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"';
  for (const words of [['doctor'], ['scan', '--', 'true']]) {
    const { code, output } = await run(
      'unshare',
      ['-Ur', 'sh', '-c', script, 'sh', program, ...words],
      { cwd: tempFolder() },
    );
    assert.equal(code, 3, output);
    assert.match(output, /cannot make a user namespace.*sysctl -w user.max_user_namespaces/s);
  }
});
