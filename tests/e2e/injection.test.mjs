// Each root cause of the three injection classes is found once, and sound tools are left alone.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assayReport } from '../support/index.mjs';

const classes = ['path-traversal', 'command-injection', 'argument-injection'];
const scan = (group, flags) =>
  assayReport(['scan', '-j', '1', ...flags, '--', 'node', 'injection.mjs', '{workspace}', group]);
const only = (...names) => names.flatMap((name) => ['--class', name]);
const summary = ({ report }) =>
  report.findings.map((f) => `${f.tool} ${f.parameter} ${f.check} ${f.confidence}`).sort();
const expect = (name, lines) =>
  lines.map((line) => `${line.replace(/ (\S+)$/, ` ${name}/$1`)} confirmed`).sort();

test('path traversal: one finding for each root cause', async () => {
  const result = await scan('paths', only(...classes));
  assert.equal(result.code, 1);
  assert.deepEqual(
    summary(result),
    expect('path-traversal', [
      'absolute /path absolute',
      'creates /path dot-segments',
      'dangling /path symlink',
      'decodes /path encoded',
      'dots /path dot-segments',
      'links /path symlink',
      'lists /path dot-segments',
      'one_type /name dot-segments',
      'shown_file /name added-suffix',
      'shown_suffix /name added-suffix',
      'prefix /path sibling-prefix',
      'strips /path encoded',
      'suffix /name added-suffix',
      'unresolved /path dot-segments',
      'widens /root_directory second-parameter',
    ]),
  );
});

test('a case that needs a twin is confirmed only if it works again alone', async () => {
  const result = await scan('fickle', only('path-traversal'));
  const { confirmed } = result;
  assert.ok(summary(result).includes('search /text path-traversal/symlink suspected'));
  assert.deepEqual(
    confirmed.map((finding) => finding.parameter),
    ['/path'],
  );
});

test('command injection: each context, delayed, in a fallback, under one enum value', async () => {
  const result = await scan('commands', [...only('command-injection'), '--late-wait', '15']);
  assert.deepEqual(
    summary(result),
    expect('command-injection', [
      'anything /command unconfined-capability',
      'bare /host substitution',
      'delayed /name substitution',
      'double /host double-quotes',
      'existing /path file-name',
      'fallback /key substitution',
      'heredoc /text here-document',
      'nested /jobs/0/label substitution',
      'separators /host separator',
      'single /host single-quotes',
      'two_flags /text substitution',
    ]),
  );
  const byTool = Object.fromEntries(result.confirmed.map((finding) => [finding.tool, finding]));
  assert.equal(byTool.anything.severity, 'low');
  assert.match(byTool.anything.evidence.proved, /reads files outside.*reaches the network/);
  assert.match(byTool.fallback.evidence.condition, /failing/);
});

test('argument injection: into a recorder, into git, and by splitting', async () => {
  assert.deepEqual(summary(await scan('flags', only(...classes))), [
    'denylist /name argument-injection/leading-dash suspected',
    ...expect('argument-injection', [
      'git_diff /ref leading-dash',
      'quoted /name split-value',
      'recorded /name leading-dash',
      'splits /name split-value',
    ]),
  ]);
});

for (const [group, flags] of [
  ['sound', only(...classes)],
  ['harmless', []],
]) {
  test(`${group} tools pass, with their controls met`, async () => {
    const result = await scan(group, flags);
    assert.deepEqual(summary(result), []);
    assert.equal(result.code, 0);
    const ours = result.report.results.filter((r) => classes.includes(r.class));
    assert.deepEqual(
      ours.filter((r) => r.verdict === 'inconclusive'),
      [],
    );
    assert.ok(ours.some((r) => r.verdict === 'pass'));
  });
}
