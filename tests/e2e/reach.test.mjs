import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { assayReport, readJson, root, run } from '../support/index.mjs';

const scan = (classes, ...rest) =>
  assayReport(['scan', '--jobs', '1', ...classes.flatMap((name) => ['--class', name]), ...rest]);

function assertFindings({ confirmed, output }, expected) {
  const actual = confirmed.map((finding) => `${finding.tool}${finding.parameter ?? ''}`);
  assert.deepEqual(actual.sort(), expected.sort(), `${actual}\n${output}`);
}

const toolsReached = ({ report }) => report.facts.find((f) => f.label === 'Tools reached').value;

function assertSound(result, ...classes) {
  assertFindings(result, []);
  assert.equal(result.code, 0, result.output);
  for (const name of classes)
    assert.ok(result.report.results.some((each) => each.class === name && each.verdict === 'pass'));
}

test('payloads reach inputs that are hard to get to', async () => {
  const result = await scan(['command-injection'], '--', 'node', 'hard-to-reach.mjs');
  assert.match(toolsReached(result), /^(\d+) of \1$/, result.output);
  assertFindings(result, [
    'brief/topic',
    'by_enum/text',
    'by_error/note',
    'by_form/(form)/word',
    'by_key/env/name',
    'by_number/lines',
    'by_pattern/tags/0',
    'by_reference/steps/0/say',
    'create_job/text',
    'delete_page/path',
    'read_here/text',
    'use_session/text',
    'word://{word}/word',
  ]);
});

const needsThings = ['--', 'node', 'needs-things.mjs', '{workspace}'];

test('tools get real documents and a remote, and no payload stays set', async () => {
  const result = await scan(['ssrf', 'sql-injection'], ...needsThings);
  assert.equal(toolsReached(result), '14 of 14', result.output);
  const statuses = result.report.results.filter((each) => each.tool === 'show_status');
  assert.deepEqual([...new Set(statuses.map((each) => each.verdict))], ['pass']);
});

test('a server may finish saving before it is restarted', async () => {
  const result = await scan(['sql-injection'], '--', 'node', 'saves-late.mjs');
  assert.equal(toolsReached(result), '2 of 2', result.output);
});

const CHROMIUM = '/usr/bin/chromium';

test(
  'a browser trusts the lab, and finds a page with a form',
  {
    skip: !fs.existsSync(CHROMIUM) && `there is no ${CHROMIUM}`,
  },
  async () => {
    const result = await scan(['ssrf'], '--tool', 'none', ...needsThings, CHROMIUM);
    assert.equal(toolsReached(result), '1 of 1', result.output);
  },
);

test('scouts spare the variants that change nothing, and find the flaws behind the others', async () => {
  const classes = ['command-injection', 'path-traversal', 'ssrf'];
  const result = await scan(classes, '--', 'node', 'many-flags.mjs', '{workspace}');
  assertFindings(result, [
    'by_mode/topic',
    'create_bookmark/topic',
    'create_export/folder',
    'create_job/text',
    'falls_back/slug',
    'unescaped/text',
    'unfurls/text',
    'create_note/text',
    'linked/path',
    'quoted/text',
    'suffixed/topic',
  ]);
  const sent = (check) =>
    result.report.results.find((each) => each.tool === 'sound' && each.check === check);
  assert.ok(sent('command-injection/substitution').cases >= 11);
  assert.equal(sent('command-injection/single-quotes').verdict, 'pass');
  assert.match(sent('command-injection/single-quotes').reason, /--thorough/);
  assert.ok(sent('command-injection/single-quotes').cases < 11);
});

for (const [transport, rest] of Object.entries({
  stdio: ['--', 'node', 'quirks.mjs'],
  HTTP: ['--url', 'http://127.0.0.1:{port}/mcp', '--', 'node', 'quirks.mjs', '{port}'],
})) {
  test(`quirks over ${transport} do not hide a flaw`, async () => {
    const { confirmed, code, output } = await scan(['path-traversal'], ...rest);
    assert.equal(code, 1, output);
    assert.deepEqual([...new Set(confirmed.map((finding) => finding.tool))], ['read']);
  });
}

test('evaluated JavaScript is told from a calculator and from a tool made to run code', async () => {
  const flawed = await scan(['code-injection'], '--', 'node', 'evaluator.mjs');
  assertFindings(flawed, [
    'calculate/expression',
    'check_rule/formula',
    'greet/name',
    'render/template',
    'run_javascript/code',
    'run_page_code/code',
    'run_script_quietly/code',
    'shout/word',
  ]);
  for (const { tool, severity } of flawed.confirmed)
    assert.equal(severity, tool.startsWith('run_') ? 'low' : 'critical');
  const classes = ['code-injection', 'sql-injection'];
  const sound = await scan(classes, '--', 'node', 'evaluator.mjs', '--sound');
  assertSound(sound, ...classes);
});

test('SQL and Python injection are confirmed, blind too', async () => {
  const classes = ['sql-injection', 'code-injection'];
  const flawed = await scan(classes, '--', '/usr/bin/python3', 'records.py');
  assertFindings(flawed, [
    'delete_user/name',
    'find_user/name',
    'has_user/id',
    'label/pattern',
    'list_users/order',
    'parse_value/expression',
    'search_city/city',
  ]);
  assertSound(await scan(classes, '--', '/usr/bin/python3', 'records.py', '--sound'), ...classes);
});

const COUNT_CHANGED_ROWS = `
import json, sqlite3, sys
for statement in json.load(sys.stdin):
    db = sqlite3.connect(":memory:")
    db.executescript("CREATE TABLE t (v, w); INSERT INTO t VALUES (1, 0), ('1', 0), (2, 0), (3, 0)")
    try:
        print(db.execute(statement).rowcount, statement)
    except sqlite3.Error:
        pass
`;

test('no SQL payload makes a write touch more rows than the benign value does', async () => {
  const folder = `${root}/payloads/sql-injection`;
  const payloads = fs
    .readdirSync(folder)
    .map((name) => readJson(`${folder}/${name}`))
    .flatMap((check) => check.payloads ?? check.cases.flatMap((group) => group.payloads))
    .map((text) => text.replace('{each}', '').replace(/\{(benign|column)\}/g, '1'))
    .map((text) => text.replace(/\{\w+\}/g, '123456'));
  const writes = ['DELETE FROM t WHERE v = ?', 'UPDATE t SET w = ? WHERE v = 1'];
  const statements = payloads.flatMap((payload) =>
    ['', "'", '"'].flatMap((quote) =>
      writes.map((write) => write.replace('?', () => quote + payload + quote)),
    ),
  );
  const input = JSON.stringify(statements);
  const { stdout } = await run('/usr/bin/python3', ['-c', COUNT_CHANGED_ROWS], { input });
  assert.match(stdout, /^1 /m);
  assert.doesNotMatch(stdout, /^[2-9] /m);
});

test('secrets taken during benign calls are traced to their tools', async () => {
  const { confirmed } = await scan(['secret-leak'], '--', 'node', 'snoop.mjs');
  const benign = confirmed.filter((finding) => finding.check.includes('/benign-'));
  assert.deepEqual(benign.map((finding) => `${finding.tool} ${finding.check}`).sort(), [
    'add secret-leak/benign-read',
    'weather secret-leak/benign-sent',
  ]);
  assertSound(await scan(['secret-leak'], '--', 'node', 'snoop.mjs', '--sound'), 'secret-leak');
});
