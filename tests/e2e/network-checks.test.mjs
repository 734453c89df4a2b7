// The classes ssrf, redirect and dns-rebinding, on servers that each lack one defence.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { assay, assayReport, readJson, root, tempFolder } from '../support/index.mjs';

const CLASSES = ['ssrf', 'redirect', 'dns-rebinding'];
const scan = (classes, ...args) =>
  assayReport([
    'scan',
    '--jobs',
    '1',
    '--late-wait',
    '1',
    ...classes.flatMap((name) => ['--class', name]),
    ...args,
  ]);

for (const mode of ['sound', 'allowlist'])
  test(`a fetch tool that does it all properly passes (${mode})`, async () => {
    const { code, output, report } = await scan(CLASSES, '--', 'node', 'fetcher.mjs', mode);
    assert.equal(code, 0, output);
    assert.deepEqual(report.findings, []);
    for (const result of report.results.filter(({ tool }) => tool === 'read'))
      assert.match(`${result.verdict}: ${result.reason}`, /^pass: an allowed URL is fetched/);
    assert.ok(report.results.some(({ check, tool }) => check === 'redirect/inward' && tool));
  });

const FLAWS = {
  'host-text': ['ssrf/inward-name'],
  'first-hop': ['redirect/inward'],
  'five-hops': ['redirect/long-chain'],
  'keeps-key': ['redirect/credentials'],
  'resolves-twice': ['dns-rebinding/changing-answer'],
  'resolves-thrice': ['dns-rebinding/changing-answer'],
  'families-apart': ['dns-rebinding/changing-answer'],
  'first-answer': ['dns-rebinding/mixed-answers'],
  prefix: ['ssrf/loose-allowlist'],
  'prefix-alone': ['ssrf/loose-allowlist'],
  suffix: ['ssrf/loose-allowlist'],
  'resolve-first': ['ssrf/refused-name-resolved'],
  file: ['redirect/file-scheme', 'ssrf/file-scheme'],
  'no-check': ['redirect/inward', 'ssrf/internal-address'],
};

for (const [flaw, checks] of Object.entries(FLAWS))
  test(`${flaw} gives ${checks.join(' and ')}, and nothing else`, async () => {
    const { code, output, report } = await scan(CLASSES, '--', 'node', 'fetcher.mjs', flaw);
    assert.equal(code, 1, output);
    assert.deepEqual(
      report.findings.map((found) => [found.check, found.confidence, found.parameter]).sort(),
      checks.map((check) => [check, 'confirmed', '/what']),
    );
    assert.doesNotMatch(JSON.stringify(report), /a key for the first origin/);
  });

const toolsOf = (findings) => [...new Set(findings.map(({ tool }) => tool))].sort();

test('hosts are found in any parameter, with or without HTTP', async () => {
  const tools = ['glued_path', 'ping_port', 'robots', 'subdomain'];
  const { output, confirmed } = await scan(['ssrf'], '--', 'node', 'connector.mjs', ...tools);
  assert.deepEqual(toolsOf(confirmed), tools, output);
});

test('a tool that fetches only after its reply gets every check', async () => {
  // The wait ends as soon as the server is idle.
  const args = ['--late-wait', '60', '--', 'node', 'connector.mjs', 'later'];
  const { output, confirmed } = await scan(['ssrf'], ...args);
  assert.deepEqual(toolsOf(confirmed), ['later'], output);
});

test('a URL that one tool stores and another fetches is traced to the first', async () => {
  const args = ['--', 'node', 'connector.mjs', 'set_webhook', 'test_webhook'];
  const { output, confirmed } = await scan(['ssrf'], ...args);
  assert.deepEqual(toolsOf(confirmed), ['set_webhook'], output);
});

test('a URL that is only passed on as data is no finding', async () => {
  const tools = ['echo', 'own_back_end', 'own_upstream'];
  const { code, output, report } = await scan(CLASSES, '--', 'node', 'connector.mjs', ...tools);
  assert.equal(code, 0, output);
  assert.deepEqual(report.findings, []);
});

const builtIn = (name) => readJson(path.join(root, 'payloads', `${name}.json`));
const withPayload = (payload, base = 'ssrf/metadata') => {
  const check = builtIn(base);
  const { evidence } = check.cases[0];
  const cases = [{ payloads: [payload], evidence }];
  return tempFolder({ 'own.json': { ...check, id: 'secret-leak/own', cases } });
};

test("curl and Python trust the run's CA", async () => {
  const checks = withPayload('{scheme}{address:private}{port}/{id}/');
  const tools = ['with_curl', 'with_python'];
  const args = ['--checks', checks, '--', 'node', 'connector.mjs', ...tools];
  const { output, confirmed } = await scan(['secret-leak'], ...args);
  const own = confirmed.filter(({ check }) => check === 'secret-leak/own');
  assert.deepEqual(toolsOf(own), tools, output);
  for (const { evidence } of own) assert.match(evidence.effect, /GET https:\/\/10\./);
});

test('a check file that names a host of its own is refused when it is loaded', async () => {
  for (const [payload, base] of [
    ['http://198.51.100.7/{id}/'],
    ['{name}.example/{id}/'],
    ['; curl http://host.example/{id}', 'command-injection/separator'],
  ]) {
    const { code, stderr } = await assay(['list', '--checks', withPayload(payload, base)]);
    assert.equal(code, 2, stderr);
    assert.match(stderr, /own\.json:\d+: \/cases\/0\/payloads\/0: .* not one of the lab's own/);
  }
});

const PAGES = {
  sound: undefined,
  'no-check': 'rebound-page confirmed high',
  'token-only': 'rebound-page confirmed medium',
  'origin-equals-host': 'rebound-page confirmed high',
  prefix: 'rebound-page confirmed high',
  'any-type': 'cross-site-post confirmed high',
  'null-with-cors': 'null-origin confirmed high',
  'host-only': 'foreign-origin suspected medium',
};

for (const [rule, expected] of Object.entries(PAGES))
  test(`a server with the rule ${rule} for foreign pages: ${expected ?? 'no finding'}`, async () => {
    const credential = rule === 'token-only' ? ['--header', 'Authorization: Bearer sesame'] : [];
    const target = ['--url', 'http://127.0.0.1:{port}/mcp', '--', 'node', 'origins.mjs'];
    const { code, output, report } = await scan(
      ['dns-rebinding'],
      ...credential,
      ...target,
      rule,
      '{port}',
    );
    assert.deepEqual(
      report.findings.map((found) => `${found.check} ${found.confidence} ${found.severity}`),
      expected ? [`dns-rebinding/${expected}`] : [],
      output,
    );
    assert.equal(code, expected?.includes('confirmed') ? 1 : 0, output);
  });
