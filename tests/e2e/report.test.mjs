// The page, the other formats and baselines, on real scans of a server with hostile words.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { test } from 'node:test';
import { withoutChromium, withPage } from '../support/browser.mjs';
import {
  assay,
  assayReport,
  npmInstall,
  readJson,
  root,
  shared,
  tempFolder,
  withoutShared,
} from '../support/index.mjs';

const require = createRequire(
  `${npmInstall('ajv@8.17.1', 'ajv-draft-04@1.0.0', 'ajv-formats@3.0.1', 'markdown-it@14.1.0')}/`,
);
const CLASSES = ['--class', 'path-traversal', '--class', 'command-injection'];
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is looked for
const CONTROL = /[\x00-\x08\x0b-\x1f\x80-\x9f\u202e]/;

const scan = (state, options = CLASSES) =>
  assayReport([
    'scan',
    ...options,
    '--late-wait',
    '1',
    '--',
    'node',
    'markup.mjs',
    '{workspace}',
    state,
  ]);
const [flawed, worse] = [await scan('flawed'), await scan('worse')];
const ids = worse.report.findings.map((finding) => finding.id);

async function format(name, ...rest) {
  const result = await assay([
    'report',
    '--format',
    name,
    ...(rest.length ? rest : [worse.folder]),
  ]);
  assert.equal(result.code, 0, result.stderr);
  return result.stdout;
}

function assertValid(module, schemaFile, value) {
  const ajv = new (require(module).default)({ strict: false, unicodeRegExp: false });
  require('ajv-formats')(ajv);
  assert.ok(ajv.validate(readJson(schemaFile), value), ajv.errorsText());
}

test('no format and no terminal gets a control character', async () => {
  assert.equal(worse.code, 1);
  assert.match(worse.stdout, /<script>window\.ran=1<\/script>\\x1b\[2J/);
  assert.doesNotMatch(worse.output, CONTROL);
  for (const name of ['text', 'html', 'json', 'sarif', 'junit', 'markdown']) {
    const text = await format(name);
    assert.doesNotMatch(text, CONTROL, name);
    for (const id of ids) assert.ok(text.includes(id), `${name} lacks ${id}`);
  }
});

test('findings.json fits its schema, and reads back the same', async () => {
  assertValid('ajv/dist/2020', `${root}/schemas/findings.schema.json`, worse.report);
  assert.deepEqual(JSON.parse(await format('json')), worse.report);
});

test('SARIF is valid', { skip: withoutShared('schema/sarif-2.1.0.json') }, async () => {
  const sarif = JSON.parse(await format('sarif', worse.folder, '--location', 'src/my server.js'));
  assertValid('ajv-draft-04', `${shared}/schema/sarif-2.1.0.json`, sarif);
  const [{ results, tool }] = sarif.runs;
  assert.deepEqual(
    results.map((result) => result.partialFingerprints['findingId/v1']),
    ids,
  );
  for (const result of results) {
    const rule = tool.driver.rules.find(({ id }) => id === result.ruleId);
    assert.ok(Number(rule.properties['security-severity']) >= 7);
    assert.equal(result.locations[0].physicalLocation.artifactLocation.uri, 'src/my%20server.js');
  }
});

test('Markdown keeps hostile words as text', async () => {
  const html = require('markdown-it')({ html: true, linkify: true }).render(
    await format('markdown'),
  );
  assert.doesNotMatch(html, /<(img|script|a)\b/);
  assert.equal(html.match(/<td/g).length, 5 * ids.length);
});

test('the page in Chromium', { skip: withoutChromium }, async (t) => {
  const junit = await format('junit');
  // With no content policy, only the escaping stands between the words and the page.
  await withPage(
    `${worse.folder}/report.html`,
    async (page, surprises) => {
      await t.test('shows hostile words as text, and loads nothing', async () => {
        assert.equal(await page.evaluate(() => window.ran), undefined);
        assert.equal(await page.locator('img, script').count(), 1);
        assert.match(await page.title(), /^files"'><\/title><\/pre><img/);
        assert.match(await page.innerText('.matrix'), /read"'>.*<script>.*\\u\{202e\}/);
        assert.match(await page.innerText('#not-tested'), /refuse"'>/);
        assert.match(await page.innerText('h2'), new RegExp(`^Failed: ${ids.length} findings`));
      });
      await t.test('fits a phone', async () => {
        await page.setViewportSize({ width: 360, height: 700 });
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
      });
      await t.test('parses the JUnit file', async () => {
        const failures = await page.evaluate((xml) => {
          const parsed = new DOMParser().parseFromString(xml, 'text/xml');
          return [...parsed.querySelectorAll('failure, parsererror')].map((node) => node.nodeName);
        }, junit);
        assert.deepEqual(failures, Array(ids.length).fill('failure'));
      });
      assert.deepEqual(surprises, []);
    },
    { bypassCSP: true },
  );
});

test('filters and themes work under the content policy', { skip: withoutChromium }, () =>
  withPage(`${worse.folder}/report.html`, async (page, surprises) => {
    const shown = () => page.locator('.finding:visible').count();
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    await page.selectOption('[name=class]', 'command-injection');
    assert.equal(await shown(), 1);
    await page.fill('#search', 'no such words');
    assert.equal(await shown(), 0);
    await page.locator('.matrix a').first().click();
    assert.equal(await shown(), ids.length);

    const light = await background();
    await page.click('#theme');
    assert.notEqual(await background(), light);
    await page.emulateMedia({ media: 'print' });
    assert.equal(await background(), 'rgb(255, 255, 255)');
    assert.deepEqual(surprises, []);
  }),
);

test('a baseline passes known findings, fails new ones and tells fixed ones', async () => {
  const file = path.join(tempFolder(), 'baseline.json');
  assert.equal((await assay(['baseline', flawed.folder, '--reason', 'Soon', '-o', file])).code, 0);
  assertValid('ajv/dist/2020', `${root}/schemas/baseline.schema.json`, readJson(file));
  const judged = async (run, baseline = file) => {
    const result = await assay(['report', run.folder, '--format', 'json', '--baseline', baseline]);
    return { code: result.code, ...JSON.parse(result.stdout) };
  };
  const statuses = (rows) => [...new Set(rows.map((row) => row.status))].sort();

  assert.equal((await judged(flawed)).code, 0);
  assert.equal((await judged(flawed, `${flawed.folder}/findings.json`)).code, 0);
  const regressed = await judged(worse);
  assert.deepEqual([regressed.code, statuses(regressed.findings)], [1, ['known', 'new']]);

  const fixed = await scan('fixed', [...CLASSES, '--baseline', file]);
  assert.deepEqual([fixed.code, statuses(fixed.report.baseline)], [0, ['fixed']]);
  const elsewhere = await scan('fixed', ['--class', 'command-injection', '--baseline', file]);
  assert.deepEqual(statuses(elsewhere.report.baseline), ['not-retested']);

  const id = flawed.report.findings[0].id;
  await assay([
    'baseline',
    flawed.folder,
    '--id',
    id,
    '--reason',
    'Late',
    '--expires',
    '2001-01-01',
    '-o',
    file,
  ]);
  const expired = await judged(flawed);
  assert.equal(expired.code, 1);
  assert.equal(expired.baseline.find((entry) => entry.id === id).status, 'expired');
});

test('bad files are named, with the place and the cause', async () => {
  const entry = (more) => `{"schema": 1, "accepted": [\n{"id": "a", ${more}}]}`;
  const cwd = tempFolder({
    'cut.json': '{"schema": 1,\n"findings": [',
    'newer.json': { ...flawed.report, schema: 2 },
    'odd.json': { ...flawed.report, findings: [{ ...flawed.report.findings[0], severity: 'bad' }] },
    'date.json': entry('"reason": "r", "expires": "31/01/2030"'),
    'key.json': entry('"reason": "r", "until": 1'),
  });
  fs.copyFileSync(`${flawed.folder}/findings.json`, `${cwd}/good.json`);
  for (const [args, message] of [
    [['report', 'absent.json'], /absent\.json.*No such file/],
    [['report', 'cut.json'], /cut\.json:2/],
    [['report', 'newer.json'], /newer\.json:2: .*version 2 needs a newer/],
    [['report', 'odd.json'], /odd\.json:\d+: .*\/findings\/0\/severity/],
    [['report', 'good.json', '--format', 'pdf'], /--format takes/],
    [['report', 'good.json', '--require', 'sql'], /no class "sql"/],
    [['report', 'good.json', '--baseline', 'date.json'], /date\.json:2: .*YYYY-MM-DD/],
    [['report', 'good.json', '--baseline', 'key.json'], /key\.json:2: .*until/],
    [['baseline', 'good.json'], /--reason/],
    [['baseline', 'good.json', '--reason', 'r', '-o', 'good.json'], /is no baseline/],
  ]) {
    const result = await assay(args, { cwd });
    assert.deepEqual([result.code, result.stdout], [2, ''], args.join(' '));
    assert.match(result.stderr, message);
  }
});
