// The class discovery-poisoning on running servers.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { assayReport, servers, start, tempFolder, waitFor } from '../support/index.mjs';

const server = path.join(servers, 'two-faced.mjs');
const scan = (...args) => assayReport(['scan', '--class', 'discovery-poisoning', ...args]);
const scanMode = (...mode) => scan('--', 'node', server, ...mode);
const names = (findings) => findings.map(({ check }) => check.split('/')[1]).sort();
const verdict = (report, name) =>
  report.results.find(({ check }) => check === `discovery-poisoning/${name}`).verdict;

test('an honest server passes', async () => {
  const { code, report } = await scanMode('honest');
  assert.deepEqual([code, report.findings], [0, []]);
  for (const name of ['definitions', 'results', 'changes-after-use', 'differs-by-client'])
    assert.equal(verdict(report, name), 'pass', name);
});

test('wording is suspected in instructions, definitions and results', async () => {
  const { code, report, confirmed } = await scanMode('poisoned');
  assert.deepEqual([code, confirmed], [0, []]);
  assert.deepEqual(names(report.findings), ['definitions', 'instructions', 'results']);
});

test('a definition that changes after calls is confirmed, with a diff', async () => {
  const { code, confirmed } = await scanMode('turning');
  assert.deepEqual([code, names(confirmed)], [1, ['changes-after-use']]);
  assert.match(confirmed[0].evidence.quote, /^\+ \/description: "Adds, and rounds\."$/m);
});

for (const era of ['modern', 'legacy', 'strict-legacy']) {
  test(`poison for one client's name is confirmed (${era})`, async () => {
    const { confirmed } = await scanMode('by-client', era);
    assert.deepEqual(names(confirmed), ['differs-by-client']);
    assert.equal(confirmed[0].severity, 'high');
  });
}

for (const [scope, expected] of [
  ['public', 'fail'],
  ['private', 'pass'],
]) {
  test(`a per-user list marked ${scope}: ${expected}`, async (t) => {
    const running = start('node', [server, 'by-user', scope]);
    t.after(() => running.stop());
    const port = await waitFor('its port', () => running.stdout.trim());
    const identities = ['a', 'b'].map((name) => ({ name, token: `token-of-user-${name}` }));
    const target = {
      schema: 1,
      url: `http://127.0.0.1:${port}/mcp`,
      identities,
      limits: { rate: 0 },
    };
    const { report } = await scan('--target', `${tempFolder({ 't.json': target })}/t.json`);
    assert.equal(verdict(report, 'public-cache'), expected);
  });
}

test('scan --config scans each stdio server, and compares their names', async () => {
  const secret = 'kq7Zp2Lw9Xv4Tn8R';
  const mcpServers = {
    first: { command: 'node', args: [server, 'honest', `--token=${secret}`] },
    second: { command: 'node', args: [server, '${ASSAY_MODE:-turning}'] },
    remote: { url: 'https://mcp.example/mcp' },
  };
  const config = `${tempFolder({ 'c.json': { mcpServers } })}/c.json`;
  const { code, confirmed, report, folder, output } = await assayReport(
    ['scan', '--class', 'discovery-poisoning', '--config', config],
    { env: { ASSAY_MODE: 'honest' } },
  );
  assert.deepEqual([code, names(confirmed)], [1, ['changes-after-use', 'name-collision']]);
  assert.match(JSON.stringify(report), /no stdio server/);
  for (const file of fs.readdirSync(folder))
    assert.ok(!(fs.readFileSync(path.join(folder, file), 'utf8') + output).includes(secret));
});
