// The run loop: targets that fail, restarts, both eras, and ways to divide and repeat a scan.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assay, assayReport, tempFolder } from '../support/index.mjs';

const paths = ['scan', '--class', 'path-traversal'];
const unruly = (mode, flags = [], options = {}) =>
  assayReport(
    [...paths, ...flags, '--', 'node', 'unruly.mjs', '{workspace}', mode, '{port}'],
    options,
  );
const pair = (flags = [], options = {}) =>
  assayReport([...paths, ...flags, '--', 'node', 'injection.mjs', '{workspace}', 'pair'], options);
const ids = ({ report }) => report.findings.map((finding) => finding.id).sort();
const verdicts = ({ report }) => new Set(report.results.map((result) => result.verdict));
const findings = ({ folder }) => path.join(folder, 'findings.json');

for (const [what, command, cause] of [
  ['is missing', ['--', 'no-such-program'], /no-such-program/],
  ['exits', ['--', 'sh', '-c', 'echo the last words >&2; exit 4'], /the last words/],
  ['never answers', ['--start-timeout', '1', '--', 'sleep', '600'], /did not start/],
]) {
  test(`a command that ${what} gives exit 3 and the cause`, async () => {
    const result = await assayReport(['scan', ...command]);
    assert.equal(result.code, 3);
    assert.match(result.stderr, cause);
  });
}

test('bad usage gives exit 2 and says what to do', async () => {
  for (const [args, cause] of [
    [[], /after "--"/],
    [['--url', 'http://127.0.0.1:1/mcp'], /--target/],
    [['--shard', '3/2', '--', 'true'], /K from 1 to N/],
    [['--url', 'http://a/', '--header', 'no colon', '--', 'true'], /Name: value/],
  ]) {
    const result = await assayReport(['scan', ...args]);
    assert.equal(result.code, 2);
    assert.match(result.stderr, cause);
  }
});

test('a server that refuses everything, or begins to, never passes', async () => {
  for (const mode of ['refuses', 'throttles']) {
    const result = await unruly(mode);
    assert.equal(result.code, 3, mode);
    assert.ok(!verdicts(result).has('pass'), mode);
  }
});

test('after a crash the target is restarted, and only the culprit is in doubt', async () => {
  const { report, confirmed } = await unruly('crashes');
  assert.deepEqual(
    confirmed.map((finding) => finding.tool),
    ['b_read'],
  );
  const doubted = report.results.filter((result) => result.verdict === 'inconclusive');
  assert.deepEqual(
    doubted.map((r) => `${r.tool} ${r.check}`),
    ['a_crash path-traversal/encoded'],
  );
});

for (const [mode, flags, reason] of [
  ['odd-endless-line', [], /32 MiB|64 MiB/],
  ['odd-long-line', [], /32 MiB/],
  ['odd-slow', ['--tool-time', '1'], /--tool-time/],
  ['odd-half-dead', [], /the target failed/],
]) {
  test(`a tool that is ${mode} is cut off, and spoils no other`, async () => {
    const { report, confirmed } = await unruly(mode, flags);
    assert.deepEqual(confirmed.map((finding) => finding.tool).sort(), ['a_read', 'c_read']);
    const doubted = report.results.filter((result) => result.verdict === 'inconclusive');
    assert.ok(doubted.some((result) => result.tool === 'b_odd' && reason.test(result.reason)));
    if (mode !== 'odd-slow')
      assert.deepEqual([...new Set(doubted.map((result) => result.tool))], ['b_odd']);
  });
}

test('a tool that is not there is named', async () => {
  const { stdout, code } = await pair(['--tool', 'raed']);
  assert.equal(code, 3);
  assert.match(stdout, /raed: the target has nothing of that name/);
});

test('a flaw on the legacy route alone is found', async () => {
  const { confirmed } = await unruly('legacy-route');
  assert.deepEqual(
    confirmed.map((finding) => finding.evidence.revision),
    ['2025-11-25'],
  );
});

test('an effect that needs no payload is not blamed on a parameter', async () => {
  const { confirmed } = await unruly('walks');
  assert.deepEqual(
    confirmed.map((f) => [f.check, f.parameter]),
    [['path-traversal/symlink', '']],
  );
});

test('--url with --header, whose credential stays out of the report', async () => {
  const token = 'f3a9c1d27be04455';
  const flags = ['--url', 'http://127.0.0.1:{port}/mcp', '--env', `TOKEN=${token}`];
  const result = await unruly('needs-header', [
    ...flags,
    '--header',
    `Authorization: Bearer ${token}`,
  ]);
  assert.equal(result.confirmed.length, 1);
  for (const name of ['findings.json', 'report.html'])
    assert.ok(!fs.readFileSync(path.join(result.folder, name), 'utf8').includes(token));
  const refused = await unruly('needs-header', flags);
  assert.equal(refused.code, 3);
  assert.match(refused.stderr, /--header/);
});

test('ten seeds give the same ids, which a baseline accepts until there is a new flaw', async () => {
  const first = await pair(['--env', 'MENDED=1', '--seed', '0']);
  assert.equal(ids(first).length, 1);
  const baseline = ['--baseline', findings(first)];
  for (let seed = 1; seed < 10; seed++) {
    const again = await pair(['--env', 'MENDED=1', '--seed', `${seed}`, ...baseline]);
    assert.deepEqual([again.code, ids(again)], [0, ids(first)]);
  }
  assert.equal((await pair(baseline)).code, 1);
});

test('jobs, and merged shards, give the report of the plain run', async () => {
  const essence = (report) => [report.findings.map((f) => [f.id, f.check]), report.results];
  const plain = essence((await pair()).report);
  assert.deepEqual(essence((await pair(['--jobs', '2'])).report), plain);
  const parts = [];
  for (const part of [1, 2, 3]) parts.push(await pair(['--shard', `${part}/3`]));
  assert.deepEqual(
    parts.map((part) => ids(part).length),
    [1, 1, 0],
  );
  assert.equal(parts[2].code, 0, 'a shard with nothing to do does not fail');
  const merged = await assay(['report', ...parts.map(findings), '--format', 'json']);
  assert.deepEqual(essence(JSON.parse(merged.stdout)), plain);
});

test('replay tells whether a finding is still there', async () => {
  const result = await pair(['--env', 'MENDED'], { env: { MENDED: '' } });
  const { id } = result.confirmed.find((finding) => finding.tool === 'read_file');
  const replay = (MENDED, which = id) =>
    assay(['replay', findings(result), which], { env: { MENDED }, cwd: tempFolder() });
  const still = await replay('');
  assert.equal(still.code, 1);
  assert.match(still.stdout, /^Still there: \w+ path-traversal\/sibling-prefix read_file/);
  assert.equal((await replay('1')).code, 0);
  assert.equal((await replay('', 'absent')).code, 2);
});

const ownCheck = {
  schema: 1,
  id: 'path-traversal/home-folder',
  title: 'The home folder can be read',
  severity: 'critical',
  cwe: ['CWE-22'],
  description: 'A path reaches the home folder.',
  control: 'A benign call works.',
  proof: 'The canary is read.',
  fix: 'Confine the path.',
  cause: 'home',
  driver: 'inject',
  cases: [{ payloads: ['{file:home|climb}'], evidence: ['file-read'] }],
};

test('--checks adds a check to scan, list and explain', async () => {
  const checks = ['--checks', tempFolder({ 'mine/home.json': ownCheck })];
  const { confirmed } = await pair(checks);
  assert.deepEqual(
    confirmed.filter((f) => f.check === ownCheck.id).map((f) => f.tool),
    ['dots'],
  );
  assert.match(
    (await assay(['list', ...checks])).stdout,
    /^path-traversal\/home-folder +critical/m,
  );
  const { stdout } = await assay(['explain', ownCheck.id, ...checks]);
  assert.match(stdout, /Confine the path.*\{file:home\|climb\}/s);
});

test('a broken check file gives exit 2 with the file and the place', async () => {
  const broken = { ...ownCheck, cases: [{ payloads: ['{fiel}'], evidence: ['file-read'] }] };
  const result = await pair(['--checks', tempFolder({ 'broken.json': broken })]);
  assert.equal(result.code, 2);
  assert.match(
    result.stderr,
    /broken\.json:\d+: \/cases\/0\/payloads\/0: there is no variable "fiel"/,
  );
});

test('two tools for --tool, or a folder that is not there, is bad usage', async () => {
  assert.equal((await pair(['--tool', 'a', '--tool', 'b'])).code, 2);
  assert.equal((await pair(['--mount', '/no/such/folder'])).code, 2);
});

test('the tools that --tool leaves out are listed as not tested', async () => {
  const { code, report } = await pair(['--tool', 'misspelt']);
  assert.equal(code, 3);
  assert.ok(report.untested.some(({ reason }) => /limited to another tool/.test(reason)));
});
