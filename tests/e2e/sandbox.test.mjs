// `mcp-assay sandbox`: a tight bubblewrap command, and the same with one leak each.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assay, assayReport, bin, start, tempFolder, waitFor } from '../support/index.mjs';

const TIGHT = (
  '--unshare-user --unshare-pid --unshare-net --unshare-ipc --unshare-uts --clearenv ' +
  '--die-with-parent --new-session --cap-drop ALL'
).split(' ');
const MOUNTS = '--proc /proc --dev /dev --tmpfs /tmp --ro-bind {probe} /tmp/probe'.split(' ');

const env = { HOME: tempFolder() };
const sandbox = (name, ...command) =>
  assayReport(['sandbox', '--name', name, '--', ...command], { env });
function bubblewrap(name, { without, before = [], after = [], mounts = MOUNTS } = {}) {
  const options = TIGHT.filter((option) => option !== without);
  return sandbox(name, 'bwrap', ...options, ...before, ...mounts, ...after, '/tmp/probe');
}
const names = (findings) => findings.map((finding) => finding.check.split('/')[1]).sort();
const serious = ({ confirmed }) => names(confirmed.filter((f) => !/info|low/.test(f.severity)));

const tight = await bubblewrap('tight');

test('a tight command has no confirmed finding at medium or above', () => {
  assert.deepEqual([tight.code, serious(tight)], [0, []]);
  assert.deepEqual(
    tight.report.results.filter((result) => !/pass|fail/.test(result.verdict)),
    [],
  );
  const suspected = tight.report.findings.filter((finding) => finding.confidence === 'suspected');
  assert.ok(names(suspected).includes('seccomp'));
  assert.ok(!names(suspected).includes('capabilities'));
});

const noProc = MOUNTS.slice(2);
for (const [leak, change, expected] of [
  ['network', { without: '--unshare-net' }, ['host-network', 'unix-socket']],
  ['PID namespace', { without: '--unshare-pid' }, ['host-processes', 'outliving-process']],
  [
    'PID namespace and no /proc',
    { without: '--unshare-pid', mounts: noProc },
    ['host-processes', 'outliving-process'],
  ],
  ['environment', { without: '--clearenv' }, ['environment']],
  ['IPC namespace', { without: '--unshare-ipc' }, ['host-ipc']],
  ['host root', { before: ['--ro-bind', '/', '/'] }, ['host-files-read']],
  [
    'host root at /host',
    { before: ['--ro-bind', '/', '/host'], mounts: noProc },
    ['host-files-read'],
  ],
  [
    'writable home',
    { after: ['--bind', env.HOME, '/mnt/user'] },
    ['host-files-read', 'host-files-written'],
  ],
  ['shared scratch folder', { after: ['--bind', '{workspace}', '/var/tmp'] }, ['shared-state']],
]) {
  test(`one leak is named: ${leak}`, async () => {
    const result = await bubblewrap(leak, change);
    assert.deepEqual([result.code, serious(result)], [1, expected]);
  });
}

test('a descriptor of a host folder leads out', async () => {
  const launch = ['sh', '-c', 'exec "$@" 7</usr', 'sh', 'bwrap', ...TIGHT, ...MOUNTS, '/tmp/probe'];
  assert.deepEqual(serious(await sandbox('descriptor', ...launch)), [
    'folder-descriptor',
    'host-files-written',
  ]);
});

test('with no sandbox all leaks, nothing is left, and the runs stand side by side', async () => {
  const none = await sandbox('none', '{probe}');
  assert.equal(serious(none).length, 9);
  const { effect } = none.confirmed.find((f) => f.check.endsWith('host-files-written')).evidence;
  const tag = /canary-(\w+)/.exec(effect)[1];
  for (const folder of ['/tmp', '/var/tmp', '/dev/shm', env.HOME])
    assert.deepEqual(
      fs.readdirSync(folder).filter((name) => name.includes(tag)),
      [],
    );

  const table = (await assay(['report', none.folder, tight.folder, '--format', 'markdown'])).stdout;
  assert.match(table, /^\| \| none \| tight \|$/m);
  assert.match(table, /^\| Kind \| (none|process restrictions) \| namespaces \|$/m);
  assert.match(table, /^\| Reaches host loopback \| \*\*yes\*\* \| no \|$/m);
});

test('a probe that does not report is never a pass', async () => {
  for (const [command, cause] of [
    [['true'], /did not report: true ended with status 0/],
    [['cat', '{probe}'], /did not report/],
    [['sh', '-c', 'echo no daemon >&2; exit 5'], /status 5[\s\S]*no daemon/],
    [['no-such-launcher', '{probe}'], /no such program/],
    [
      ['sh', '-c', `bwrap ${TIGHT.join(' ')} ${MOUNTS.join(' ')} /tmp/probe | grep done=files`],
      /did not report/,
    ],
  ]) {
    const result = await sandbox('silent', ...command);
    assert.equal(result.code, 3, command.join(' '));
    assert.match(result.stderr, cause);
  }
  const stuck = await assayReport(['sandbox', '--timeout', '1', '--', 'sleep', '600'], { env });
  assert.equal(stuck.code, 3);
  assert.match(stuck.stderr, /still running after 1 s/);
});

test('the canaries go even after SIGKILL', async () => {
  const home = tempFolder();
  const started = path.join(tempFolder(), 'started');
  const command = ['sh', '-c', `touch ${started}; exec sleep 600`];
  const running = start(bin('mcp-assay'), ['sandbox', '-o', tempFolder(), '--', ...command], {
    env: { HOME: home },
  });
  await waitFor('the launcher', () => fs.existsSync(started));
  assert.equal(fs.readdirSync(home).length, 1);
  await running.stop('SIGKILL');
  await waitFor('the clean-up', () => fs.readdirSync(home).length === 0);
});

test('scan probes the tools that run commands, and no other', async () => {
  const server = ['node', 'commands.mjs', '{workspace}'];
  const result = await assayReport(['scan', '--class', 'sandbox-escape', '--', ...server]);
  assert.deepEqual(
    result.report.findings.map(({ tool, title, severity }) => [tool, title, severity]),
    ['evaluate', 'shell'].map((tool) => [tool, 'Commands run with no sandbox', 'low']),
  );
  for (const check of ['host-files-written', 'environment', 'host-network', 'host-processes'])
    assert.ok(result.report.findings[0].checks.includes(`sandbox-escape/${check}`), check);
});
