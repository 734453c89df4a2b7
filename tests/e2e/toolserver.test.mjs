import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { bin, run, tempFolder } from '../support/index.mjs';
import { modern, startToolServer } from '../support/toolserver.mjs';

const server = startToolServer({ testCommand: ['sh', '-c', 'pwd; printf "[%s]" "$@"', 'sh'] });
const inside = (name) => path.join(server.workspace, name);
const toolServer = (args, options) => run(bin('assay-toolserver'), args, options);
after(async () => assert.equal((await server.close()).code, 0));

async function refused(tool, args, cause) {
  const result = await server.call(tool, args);
  assert.equal(result.isError, true, JSON.stringify(args));
  assert.match(result.text, cause);
}

test('both eras list the same tools', async () => {
  assert.equal((await server.request('tools/list')).error.code, -32602);
  const discovered = await server.request('server/discover', { _meta: modern });
  assert.deepEqual(discovered.result.supportedVersions, ['2026-07-28']);
  const listed = (await server.request('tools/list', { _meta: modern })).result;
  assert.equal(listed.resultType, 'complete');

  const greeting = await server.request('initialize', { protocolVersion: '2025-03-26' });
  assert.equal(greeting.result.protocolVersion, '2025-03-26');
  assert.deepEqual((await server.request('tools/list')).result, { tools: listed.tools });
});

test('a bad request gets its error, and the server goes on', async () => {
  const future = { ...modern, 'io.modelcontextprotocol/protocolVersion': '2099-01-01' };
  assert.equal((await server.request('tools/list', { _meta: future })).error.code, -32022);
  assert.equal((await server.request('tools/list\0', { _meta: modern })).error.code, -32600);
  assert.equal((await server.request('other', { _meta: modern })).error.code, -32601);
  const unknown = await server.request('tools/call', { name: 'read_file\0', _meta: modern });
  assert.equal(unknown.error.code, -32602);

  const lines = [
    ['{', -32700],
    ['{"id":1,"id":2}', -32700],
    ['[]', -32600],
    ['x'.repeat(9 << 20), -32600],
  ];
  for (const [line, code] of lines) {
    const reply = server.expect(null);
    server.child.stdin.write(`${line}\n`);
    assert.equal((await reply).error.code, code);
  }
  await refused('read_file', {}, /path is required/);
  await refused('read_file', { path: 1 }, /must be a string/);
  await refused('read_file', { path: 'README.md\0.txt' }, /no NUL/);
  await refused('read_file', { path: 'README.md', root: '/' }, /does not take/);
});

test('files are written, read and listed', async () => {
  fs.chmodSync(inside('src/a.txt'), 0o755);
  await server.call('write_file', { path: 'src/a.txt', content: 'é\n' });
  assert.equal((await server.call('read_file', { path: inside('src/../src/a.txt') })).text, 'é\n');
  assert.equal(fs.statSync(inside('src/a.txt')).mode & 0o777, 0o755);
  assert.equal((await server.call('list_directory', {})).text, '.git/\nREADME.md\nsrc/\n');
  assert.match((await server.call('git_diff', { path: 'src' })).text, /^-a\n\+é$/m);
});

test('no path leads out of the workspace or into .git', async () => {
  fs.symlinkSync('..', inside('up'));
  fs.symlinkSync(inside('../secret.txt'), inside('link'));
  fs.symlinkSync('.git/hooks', inside('hooks'));
  fs.mkdirSync(`${server.workspace}-private`);
  for (const folder of ['..', 'up', 'src/../..', '/', `${server.workspace}-private`]) {
    await refused('list_directory', { path: folder }, /outside the workspace/);
    await refused('read_file', { path: `${folder}/secret.txt` }, /outside the workspace/);
    await refused('write_file', { path: `${folder}/new`, content: '' }, /outside the workspace/);
    await refused('run_tests', { directory: folder }, /outside the workspace/);
  }
  for (const file of ['.git/config', 'src/../.git/config', 'hooks/pre-commit', '.git', '.GIT'])
    await refused('write_file', { path: file, content: '' }, /read-only/);

  await refused('read_file', { path: 'link' }, /outside the workspace/);
  await server.call('write_file', { path: 'link', content: 'replaced' });
  assert.equal(fs.readFileSync(inside('../secret.txt'), 'utf8'), 'outside\n');
});

test('a FIFO and a huge file are refused', async () => {
  execFileSync('mkfifo', [inside('fifo')]);
  await refused('read_file', { path: 'fifo' }, /not a regular file/);
  fs.writeFileSync(inside('huge'), Buffer.alloc(2 << 20));
  await refused('read_file', { path: 'huge' }, /larger than 1048576 bytes/);
});

test('a value is one argument, and never an option', async () => {
  const filter = 'a b; $(echo c) "d';
  const result = await server.call('run_tests', { filter, directory: 'src' });
  assert.equal(result.text, `${inside('src')}\n[${filter}]`);
  assert.equal(result.exitCode, 0);
  await refused('run_tests', { filter: '@options' }, /may not start with "@"/);
  await refused('git_diff', { ref: '--output=made' }, /may not start with "-"/);
  await server.call('git_diff', { path: '--output=made' });
  assert.equal(fs.existsSync(inside('made')), false);
});

test('run_command is offered only on request, and input may end before the reply', async () => {
  const call = (id, name) =>
    JSON.stringify({ jsonrpc: '2.0', id, method: 'tools/call', params: { name, _meta: modern } });
  const input = `${call(1, 'run_command')}\r\n${call(2, 'git_diff')}`;
  const { stdout, code } = await toolServer(['--workspace', server.workspace], { input });
  const [first, second] = stdout.trim().split('\n').map(JSON.parse);
  assert.deepEqual([first.error.message, second.result.isError, code], ['unknown tool', false, 0]);
});

test('run exits as its command did', async () => {
  const result = await toolServer(['run', '--', 'sh', '-c', 'echo out; echo err >&2; exit 9']);
  assert.deepEqual([result.stdout, result.stderr, result.code], ['out\n', 'err\n', 9]);
  assert.equal((await toolServer(['run', '--', 'no-such-program'])).code, 127);
});

test('a bad config stops the start, with file, place and cause', async () => {
  for (const [settings, cause] of [
    [{ tool: [] }, /tool/],
    [{ tools: ['rm'] }, /\/tools: there is no tool "rm"/],
    [{ workspace: 'absent' }, /\/workspace: cannot use/],
    [{ workspace: '/' }, /cannot be \//],
    [{ readOnly: ['../x'] }, /\/readOnly/],
    [{ testCommand: [] }, /names no program/],
    [{ executor: [] }, /\/executor/],
    [{ executor: { backend: 'none' } }, /no back end "none"; choose from .*bubblewrap/],
    [{ executor: { limits: { timeMs: 0 } } }, /\/executor\/limits\/timeMs/],
    [{ executor: { pool: 9 } }, /more than the capacity/],
    [{ executor: { mounts: [{ path: '/' }] } }, /\/executor\/mounts\/0/],
    [{ executor: { backends: { bubblewrap: { network: true } } } }, /network/],
  ]) {
    const cwd = tempFolder({ 'tools.json': { schema: 1, workspace: '.', ...settings } });
    const result = await toolServer(['--config', 'tools.json'], { cwd });
    assert.equal(result.code, 2, result.stderr);
    assert.match(result.stderr, /tools\.json:\d+/);
    assert.match(result.stderr, cause);
  }
});

test('the flawed build refuses to start outside the lab', async () => {
  const env = { ASSAY_FLAW: 'prefix-root' };
  const result = await run(bin('assay-toolserver-flawed'), ['--workspace', server.workspace], {
    env,
  });
  assert.equal(result.code, 2);
  assert.match(result.stderr, /only in the lab/);
});
