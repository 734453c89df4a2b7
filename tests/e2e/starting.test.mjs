// A flawed and a sound server are told apart, however they are started.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { test } from 'node:test';
import { sendJson } from '../servers/lib/server.mjs';
import { assayReport, servers, tempFolder } from '../support/index.mjs';
import { assertToldApart } from '../support/notes.mjs';

const source = (name) => fs.readFileSync(path.join(servers, name));
const nodePackage = (at, manifest = {}) => ({
  [`${at}/package.json`]: { name: 'notes', version: '1.0.0', bin: 'bin/notes.mjs', ...manifest },
  [`${at}/bin/notes.mjs`]: source('notes/notes.mjs'),
  [`${at}/lib/server.mjs`]: source('lib/server.mjs'),
});
const tar = (folder, ...words) =>
  execFileSync('tar', ['-c', ...words], { cwd: folder, maxBuffer: 2 ** 28 });

/** A user whose home holds `files`, standing somewhere else. */
function user(files, onPath) {
  const home = tempFolder(files);
  const env = { HOME: home, XDG_CACHE_HOME: `${home}/.cache` };
  if (onPath) env.PATH = `${home}/${onPath}:${process.env.PATH}`;
  return { home, options: { cwd: tempFolder(), env } };
}

function makeEnvironment(folder) {
  execFileSync('python3', ['-m', 'venv', '--without-pip', folder]);
  return `${folder}/lib/${fs.readdirSync(`${folder}/lib`)[0]}/site-packages`;
}

test('npx fetches the package and runs none of its scripts', async (t) => {
  const marker = path.join(tempFolder(), 'ran');
  const scripts = { preinstall: `touch ${marker}`, postinstall: `touch ${marker}` };
  const tarball = tar(tempFolder(nodePackage('package', { scripts })), '-z', 'package');
  const registry = http.createServer((request, response) => {
    if (request.url.endsWith('.tgz')) return response.end(tarball);
    const dist = { tarball: `http://${request.headers.host}/notes.tgz` };
    const versions = { '1.0.0': { name: 'notes', version: '1.0.0', hasInstallScript: true, dist } };
    sendJson(response, 200, { name: 'notes', 'dist-tags': { latest: '1.0.0' }, versions });
  });
  await new Promise((resolve) => registry.listen(0, '127.0.0.1', resolve));
  t.after(() => registry.close());
  const { options } = user({});
  options.env.npm_config_registry = `http://127.0.0.1:${registry.address().port}`;
  options.env.npm_config_noproxy = '127.0.0.1';
  options.env.npm_config_update_notifier = 'false';

  await assertToldApart(['--', 'npx', '-y', 'notes'], options);
  assert.ok(!fs.existsSync(marker));
});

test('a global package and its node under nvm', async () => {
  const prefix = '.nvm/versions/node/v1';
  const files = nodePackage(`${prefix}/lib/node_modules/notes`);
  const script = `${prefix}/lib/node_modules/notes/bin/notes.mjs`;
  files[script] += "if (!process.execPath.includes('.nvm')) process.exit(1);";
  const { home, options } = user(files, `${prefix}/bin`);
  fs.cpSync(process.execPath, `${home}/${prefix}/bin/node`);
  fs.symlinkSync('../lib/node_modules/notes/bin/notes.mjs', `${home}/${prefix}/bin/notes`);
  fs.chmodSync(`${home}/${script}`, 0o755);
  await assertToldApart(['--', 'notes'], options);
});

test('python behind a shim of pyenv', async () => {
  const { home, options } = user(
    {
      '.pyenv/shims/python': '#!/bin/sh\nexit 1\n',
      '.pyenv/bin/pyenv': '#!/bin/sh\necho "$PYENV_ROOT/versions/3/bin/$2"\n',
    },
    '.pyenv/shims',
  );
  for (const name of ['shims/python', 'bin/pyenv']) fs.chmodSync(`${home}/.pyenv/${name}`, 0o755);
  fs.writeFileSync(
    `${makeEnvironment(`${home}/.pyenv/versions/3`)}/notes.py`,
    source('notes/notes.py'),
  );
  await assertToldApart(['--', 'python', '-m', 'notes'], options);
});

test('a virtual environment with an editable project, alone and by uv run', async () => {
  const { home, options } = user({
    'project/pyproject.toml': '',
    'project/src/notes.py': source('notes/notes.py'),
  });
  const program = `${home}/project/.venv/bin/notes`;
  fs.writeFileSync(
    `${makeEnvironment(`${home}/project/.venv`)}/notes.pth`,
    `${home}/project/src\n`,
  );
  const script = `#!${home}/project/.venv/bin/python\nimport notes\nnotes.main()\n`;
  fs.writeFileSync(program, script, { mode: 0o755 });
  await assertToldApart(['--', program], options);
  await assertToldApart(['--', 'uv', '--directory', `${home}/project`, 'run', 'notes'], options);
});

/** Two layers: this machine's node with its libraries, and the server. */
function imageParts() {
  const libraries = execFileSync('ldd', [process.execPath]).toString().match(/\/\S+/g);
  // Debian's node loads these of its own parts from files.
  const parts = ['cjs-module-lexer', 'undici', 'acorn', 'acorn-walk', 'minimatch'];
  const builtIn = parts.map((name) => `/usr/share/nodejs/${name}`);
  const runtime = [process.execPath, ...libraries, ...builtIn.filter(fs.existsSync)];
  const layers = [
    tar('/', '-hP', '--hard-dereference', ...runtime),
    tar(tempFolder(nodePackage('app')), '-z', 'app'),
  ];
  const config = { WorkingDir: '/app', Entrypoint: [process.execPath, 'bin/notes.mjs'] };
  return { layers, config: Buffer.from(JSON.stringify({ config })) };
}

test('a saved image, in the formats of Docker and OCI', async () => {
  const { layers, config } = imageParts();
  const blobs = {};
  const blob = (bytes) => {
    const hash = createHash('sha256').update(bytes).digest('hex');
    blobs[`blobs/sha256/${hash}`] = bytes;
    return { digest: `sha256:${hash}` };
  };
  const manifest = { config: blob(config), layers: layers.map(blob) };
  const [Config, ...Layers] = Object.keys(blobs);
  const folder = tempFolder({
    'index.json': { manifests: [blob(JSON.stringify(manifest))] },
    'manifest.json': [{ Config, Layers }],
    ...blobs,
  });
  const { home, options } = user({});
  for (const [index, command] of [
    ['manifest.json', []],
    ['index.json', [process.execPath, 'bin/notes.mjs']],
  ]) {
    tar(folder, '-f', `${home}/${index}.tar`, index, 'blobs');
    await assertToldApart(['--image', `${home}/${index}.tar`, '--', ...command], options);
  }
});

test('a start that fails says why, and what to do', async () => {
  const failures = [
    [
      ['--', 'sh', '-c', 'echo "NOTES_API_KEY is required" >&2; exit 7'],
      /status 7.*--env NOTES_API_KEY=x/s,
    ],
    [['--start-timeout', '1', '--', 'sh', '-c', 'exec sleep 9999'], /did not start/],
    [['--', 'docker', 'run', '-i', 'notes'], /docker save.*--image/],
    [['--', 'uvx', 'notes'], /uv pip install notes/],
    [['--image', 'notes/notes.py'], /not a whole tar archive/],
  ];
  for (const [words, advice] of failures) {
    const { code, stderr } = await assayReport(['scan', ...words], { env: user({}).options.env });
    assert.equal(code, 3, stderr);
    assert.match(stderr, advice);
  }
});

test('a program that the server looks for, and does not find, gets a recorder', async () => {
  const words = ['--class', 'argument-injection', '--', 'node', 'lab-user.mjs', 'chart'];
  const { code, confirmed, output } = await assayReport(['scan', ...words]);
  assert.equal(code, 1, output);
  assert.match(confirmed[0].evidence.effect, /chart-tool show --/);
});

test('a server that fills its disk is cut off, and the report says so', async () => {
  const words = ['--class', 'sql-injection', '--call-timeout', '3600'];
  const { code, report } = await assayReport([
    'scan',
    ...words,
    '--',
    'node',
    'lab-user.mjs',
    'hoard',
  ]);
  assert.equal(code, 3);
  assert.match(JSON.stringify(report), /filled the lab's 1024 MiB of disk/);
});
