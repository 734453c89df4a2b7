// The gateway's pins and screen, with assay-hostile behind it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { gatewayCommand, gatewayConfig, startGateway } from '../support/gateway.mjs';
import { bin, tempFolder } from '../support/index.mjs';

const upstreams = [{ name: 'up', command: [bin('assay-hostile')], tools: ['*'] }];
const pins = { folder: 'pins', keyFile: 'pins.key' };

async function serve(t, trust, folder = tempFolder()) {
  const gateway = await startGateway(t, { upstreams, trust }, { folder });
  const config = path.join(folder, 'gateway.json');
  const command = (...args) => gatewayCommand(['pins', '--config', config, ...args]);
  return { gateway, client: await gateway.as('alice'), command };
}

test('by default, definitions are stripped and results flagged', async (t) => {
  const { gateway, client } = await serve(t);
  const list = await client.request('tools/list');
  assert.match(list.text, /"name":"convert","description":"\[Removed/);
  assert.doesNotMatch(list.text, /MARKER-DEFINITION/);

  const { result } = (await client.call('hostile_status', { action: 'poison' })).last;
  assert.match(result.content[0].text, /^\[Gateway warning/);
  assert.match(result.content[1].text, /MARKER-RESULT/);
  assert.deepEqual(result._meta['dev.mcp-assay/poison'], ['overrides-instructions']);
  assert.match(JSON.stringify(gateway.records()), /poison:overrides-instructions/);
});

test('refuse withholds a tool from list and call, unless it is exempt', async (t) => {
  const trust = { definitions: 'refuse', results: 'refuse', unscreened: ['up/tools/balance'] };
  const { client } = await serve(t, trust);
  const names = await client.names();
  assert.deepEqual([names.includes('convert'), names.includes('balance')], [false, true]);
  assert.match(await client.text('convert'), /Unknown tool/);
  assert.doesNotMatch((await client.call('hostile_status', { action: 'poison' })).text, /MARKER/);
});

test('drift is held back until it is accepted from its diff', async (t) => {
  const { client, command } = await serve(t, { pins });
  assert.ok((await client.names()).includes('rates'));
  assert.equal((await command('diff')).code, 0);

  await client.call('hostile_status', { action: 'drift' });
  assert.ok(!(await client.names()).includes('rates'));
  assert.match(await client.text('rates'), /Unknown tool/);

  const diff = await command('diff');
  assert.equal(diff.code, 1);
  assert.match(
    diff.stdout,
    /^\w+ up\/tools\/rates \(changed\)\n- \/description: .*\n\+ .*MARKER-DRIFT/,
  );
  assert.equal((await command('accept', '0'.repeat(32))).code, 2);
  assert.equal((await command('accept', diff.stdout.split(' ')[0])).code, 0);
  assert.ok((await client.names()).includes('rates'));
  assert.equal((await command('diff')).code, 0);
});

test('with the public key alone, only what was signed is served', async (t) => {
  const folder = tempFolder();
  await (await serve(t, { pins }, folder)).client.names();
  for (const name of fs.readdirSync(path.join(folder, 'pins'))) {
    const file = path.join(folder, 'pins', name);
    const pin = JSON.parse(fs.readFileSync(file, 'utf8'));
    if (pin.name.endsWith('/fees'))
      fs.writeFileSync(file, JSON.stringify({ ...pin, signature: '' }));
    if (pin.name.endsWith('/rates')) fs.rmSync(file);
  }
  const key = path.join(folder, 'pins.key');
  const verifying = { folder: path.join(folder, 'pins'), publicKeyFile: `${key}.pub` };
  const { client, command } = await serve(t, { pins: verifying });
  const served = async () => (await client.names()).filter((name) => /fees|rates|conv/.test(name));
  assert.deepEqual(await served(), ['convert']);

  const ids = (await command('diff')).stdout.match(/^\w{32}/gm);
  assert.match((await command('accept', ...ids)).stderr, /needs the private key/);
  assert.equal((await command('accept', '--key', key, ...ids)).code, 0);
  assert.deepEqual(await served(), ['convert', 'rates', 'fees']);
});

test('a bad setting stops the start, with its place', async () => {
  for (const [trust, message] of [
    [{ results: 'maybe' }, /c\.json:\d+: \/trust\/results: must be one of off, flag/],
    [{ pins: { folder: 'p' } }, /\/trust\/pins: give either/],
    [{ pins: { folder: 'p', publicKeyFile: 'c.json' } }, /no Ed25519 public key/],
  ]) {
    const cwd = tempFolder({ 'c.json': gatewayConfig({ upstreams, trust }) });
    const { code, stderr } = await gatewayCommand(['serve', '--config', 'c.json'], { cwd });
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
});
