// What `cmake --install` puts in place, and the GitHub Action's script.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { bin, readJson, root, run, servers, tempFolder } from '../support/index.mjs';

const prefix = tempFolder();
const installed = await run('cmake', [
  '--install',
  path.resolve(bin('.'), '..'),
  '--prefix',
  prefix,
]);
assert.equal(installed.code, 0, installed.output);
const assay = `${prefix}/bin/mcp-assay`;

test('the installed programs work from another folder', async () => {
  const cwd = tempFolder();
  assert.match((await run(assay, ['--version'])).stdout, /^mcp-assay \d+\.\d+\.\d+$/m);
  const lab = await run(assay, ['lab', '--class', 'sandbox-escape'], { cwd });
  assert.equal(lab.code, 0, lab.output);
  assert.ok(
    readJson(`${cwd}/assay-report/findings.json`).results.some((r) => r.verdict === 'pass'),
  );
});

test('the man page has every command and its options, and the notices are there', async () => {
  const page = gunzipSync(fs.readFileSync(`${prefix}/share/man/man1/mcp-assay.1.gz`)).toString();
  for (const file of fs.readdirSync(`${root}/harness/cli/commands`))
    assert.ok(page.includes(`.SH "mcp-assay ${path.basename(file, '.c')}"`), file);
  assert.match(page, /^\.TP\n\\fB\\-\\-fail\\-on SEVERITY\\fR\n\\&The lowest severity/m);
  assert.match(fs.readFileSync(`${prefix}/share/doc/mcp-assay/copyright`, 'utf8'), /musl/);
});

test('bash completes commands, options and values', async () => {
  const script = `source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
    _mcp_assay "$1" "\${COMP_WORDS[-1]}" "\${COMP_WORDS[-2]}"; echo "\${COMPREPLY[*]}"`;
  const file = `${prefix}/share/bash-completion/completions/mcp-assay`;
  for (const [line, expected] of [
    ['sa', 'sandbox'],
    ['scan --fail', '--fail-on'],
    ['scan --class path', 'path-traversal'],
    ['explain sandbox-escape/sec', 'sandbox-escape/seccomp'],
    ['scan -- node --fail', ''],
  ]) {
    const { stdout } = await run('bash', ['-c', script, file, assay, ...line.split(' ')]);
    assert.equal([...new Set(stdout.trim().split(' '))].join(), expected, line);
  }
});

async function runAction(inputs) {
  const folder = tempFolder({ outputs: '', summary: '' });
  const env = {
    ASSAY_BIN: `${prefix}/bin`,
    GITHUB_OUTPUT: `${folder}/outputs`,
    GITHUB_STEP_SUMMARY: `${folder}/summary`,
    INPUT_COMMAND: 'scan',
    INPUT_OUTPUT: `${folder}/the report`,
    INPUT_FAIL_ON: 'medium',
    ...inputs,
  };
  const result = await run(`${root}/packaging/action/run`, [], { env, cwd: servers });
  assert.equal(result.code, 0, result.output);
  const lines = fs.readFileSync(env.GITHUB_OUTPUT, 'utf8').trim().split('\n');
  const summary = fs.readFileSync(env.GITHUB_STEP_SUMMARY, 'utf8');
  return { ...Object.fromEntries(lines.map((line) => line.split('='))), summary };
}

test('the Action keeps the report when the gate fails, and expands nothing', async () => {
  const marker = `${tempFolder()}/expanded`;
  const INPUT_ARGS = `--class path-traversal\n-- node markup.mjs {workspace} "$(touch ${marker})"`;
  const failed = await runAction({ INPUT_ARGS, INPUT_LOCATION: 'markup.mjs' });
  assert.equal(failed['exit-code'], '1');
  assert.deepEqual(fs.readdirSync(failed.report), [
    'findings.json',
    'junit.xml',
    'report.html',
    'results.sarif',
  ]);
  assert.ok(readJson(failed.sarif).runs[0].results.length > 0);
  assert.match(failed.summary, /\*\*Failed: /);
  assert.ok(!fs.existsSync(marker));

  const accepted = await runAction({
    INPUT_ARGS,
    INPUT_BASELINE: `${failed.report}/findings.json`,
  });
  assert.equal(accepted['exit-code'], '0');
  assert.deepEqual(await runAction({ INPUT_ARGS: '--no-such-option' }), {
    'exit-code': '2',
    summary: '',
  });
});

const withoutActionlint =
  spawnSync('actionlint', ['--version']).error && 'actionlint is not installed';

test('the Action and its example pass actionlint', { skip: withoutActionlint }, async () => {
  const workflow = fs.readFileSync(`${root}/packaging/ci/github.yml`, 'utf8');
  const cwd = tempFolder({
    '.git/HEAD': '',
    '.github/workflows/scan.yml': workflow.replace('OWNER/mcp-assay@main', './'),
    'action.yml': fs.readFileSync(`${root}/action.yml`),
  });
  const result = await run('actionlint', [], { cwd });
  assert.equal(result.code, 0, result.output);
});
