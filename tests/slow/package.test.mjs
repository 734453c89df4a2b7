// From a clone of a git URL to an installed copy and a package, both used with the clone gone.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { readJson, root, run, servers, tempFolder } from '../support/index.mjs';

async function succeed(program, args, options) {
  const result = await run(program, args, { timeout: 3_600_000, ...options });
  assert.equal(result.code, 0, result.output);
  return result.stdout.trim();
}

const folder = tempFolder();
await succeed('git', ['clone', '--quiet', `file://${root}`, `${folder}/clone`]);
const deb = await succeed(`${folder}/clone/scripts/package`, [folder]);
await succeed('cmake', ['--install', `${folder}/clone/build`, '--prefix', `${folder}/installed`]);
await succeed('dpkg-deb', ['--extract', deb, `${folder}/unpacked`]);
fs.rmSync(`${folder}/clone`, { recursive: true });

test('the package names what it needs, and carries the notices', async () => {
  const depends = await succeed('dpkg-deb', ['--field', deb, 'Depends']);
  for (const name of ['bubblewrap', 'libjansson4', 'libcurl4'])
    assert.ok(depends.includes(name), name);
  const notices = fs.readdirSync(`${folder}/unpacked/usr/share/doc/mcp-assay/notices`);
  assert.deepEqual(notices, ['libc6', 'libevent', 'musl']);
});

for (const prefix of ['installed', 'unpacked/usr']) {
  test(`lab and a scan work from ${prefix}`, async () => {
    const assay = `${folder}/${prefix}/bin/mcp-assay`;
    const cwd = tempFolder();
    await succeed(assay, ['lab'], { cwd });
    const server = ['--mount', servers, '--', 'node', `${servers}/markup.mjs`, '{workspace}'];
    assert.equal((await run(assay, ['scan', ...server], { cwd })).code, 1);
    assert.equal(readJson(`${cwd}/assay-report/findings.json`).findings[0].class, 'path-traversal');
  });
}
