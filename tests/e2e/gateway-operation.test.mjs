// Running the gateway: its config, approvals, secrets, audit log and shutdown.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { sendJson, serveHttp } from '../servers/lib/server.mjs';
import {
  connect,
  gatewayCommand,
  gatewayConfig,
  send,
  servingAt,
  startGateway,
  TOKENS,
  upstream,
} from '../support/gateway.mjs';
import { bin, readJson, root, start, tempFolder, waitFor } from '../support/index.mjs';

const verify = (...args) => gatewayCommand(['verify', ...args]);
const serve = (settings) =>
  gatewayCommand(['serve', '--config', 'g.json'], {
    cwd: tempFolder({ 'g.json': gatewayConfig(settings) }),
  });

test('wrap serves one server under a fresh token', async () => {
  const file = path.join(tempFolder({ token: 'stale' }), 'token');
  const options = [
    '--port',
    '0',
    '--token-file',
    file,
    '--tool',
    'e*',
    '--env',
    'GIVEN=yes',
    '--env',
    'PASSED',
  ];
  const env = { PASSED: 'on', PRIVATE: 'no' };
  const gateway = start(
    bin('assay-gateway'),
    ['wrap', ...options, '--', ...upstream('legacy').command],
    { env },
  );
  const client = await connect(await servingAt(gateway), fs.readFileSync(file, 'utf8'));
  assert.equal(fs.statSync(file).mode & 0o777, 0o600);
  assert.deepEqual(await client.names(), ['echo', 'env', 'exit']);
  const seen = JSON.parse(await client.text('env'));
  assert.deepEqual([seen.GIVEN, seen.PASSED, seen.PRIVATE], ['yes', 'on', undefined]);
  assert.equal((await gateway.stop()).code, 0);
  assert.equal((await verify(`${file}.audit.jsonl`)).code, 0);
});

test('a start that cannot work says why', async () => {
  const approval = { tools: ['ecko'], webhook: 'https://approver.invalid/' };
  const cases = [
    [{ limit: {} }, 2, /g\.json:\d+: \/limit: unknown key/],
    [{ approval }, 2, /g\.json:\d+: \/approval\/tools: "ecko" matches no tool/],
    [{ audit: { file: 'g.json' } }, 2, /does not end with a record/],
    [{ audit: { file: 'missing/audit.jsonl' } }, 2, /audit.jsonl: No such file/],
    [{ upstreams: [upstream('', { command: ['no-such-server'] })] }, 3, /no such program/],
    [
      { upstreams: [upstream('', { command: ['sh', '-c', 'echo broken >&2; exit 7'] })] },
      3,
      /up: broken/,
    ],
    [{ upstreams: [upstream('legacy', { revision: '2025-11-25' })] }, 3, /to which it is pinned/],
  ];
  for (const [settings, code, cause] of cases) {
    const ended = await serve(settings);
    assert.match(ended.stderr, cause);
    assert.equal(ended.code, code);
  }
});

test('approval by webhook', async (t) => {
  const asked = [];
  const intercept = (_, response, body) =>
    asked.push({
      ...JSON.parse(body),
      answer: (value, status = 200) => sendJson(response, status, value),
    });
  const webhook = await serveHttp({}, { intercept });
  t.after(() => webhook.close().closeAllConnections());
  const approval = {
    tools: ['count', 'echo', 'ask'],
    webhook: `http://127.0.0.1:${webhook.address().port}/`,
    timeoutSeconds: 600,
  };
  const gateway = await startGateway(t, { approval });
  const [alice, bob] = [await gateway.as('alice'), await gateway.as('bob')];
  const next = () => waitFor('a question', () => asked.shift());
  async function decide(call, answer, status) {
    const question = await next();
    question.answer({ id: question.id, ...answer }, status);
    return call;
  }

  await t.test('only a yes to this very request lets a call run, once', async () => {
    assert.match(await decide(alice.text('count'), { approved: false }), /said no/);
    for (const [answer, status] of [
      [{ approved: 'true' }],
      [{ approved: true, id: 'old' }],
      [{ approved: true }, 500],
    ])
      assert.match(await decide(alice.text('count'), answer, status), /not approved/);
    assert.equal(await decide(alice.text('count'), { approved: true }), '1');
    assert.match(await decide(alice.text('count'), { approved: false }), /said no/);
  });

  await t.test(
    'a yes that outlasts its client serves only the same user, tool and arguments',
    async () => {
      const old = await gateway.as('alice', { version: '2025-11-25' });
      const abandoned = old.text('echo', { text: 'a' }, { id: 9 });
      const question = await next();
      assert.deepEqual(
        [question.user, question.tool, question.arguments],
        ['alice', 'echo', { text: 'a' }],
      );
      await old.post({
        jsonrpc: '2.0',
        method: 'notifications/cancelled',
        params: { requestId: 9 },
      });
      question.answer({ id: question.id, approved: true });
      assert.match(await abandoned, /cancelled/);
      for (const [client, tool, text] of [
        [bob, 'echo', 'a'],
        [alice, 'count', 'a'],
        [alice, 'echo', 'b'],
      ])
        assert.match(await decide(client.text(tool, { text }), { approved: false }), /said no/);
      assert.equal(await alice.text('echo', { text: 'a' }), 'a');
      assert.match(await decide(alice.text('echo', { text: 'a' }), { approved: false }), /said no/);
    },
  );

  await t.test('the later rounds of a call need no second yes', async () => {
    const { requestState } = (await decide(alice.call('ask'), { approved: true })).last.result;
    const inputResponses = { who: { content: { name: 'Ada' } } };
    assert.equal(
      await alice.text('ask', {}, { params: { requestState, inputResponses } }),
      'hello Ada',
    );
  });

  await t.test('silence is a no', async (t) => {
    const impatient = await startGateway(t, { approval: { ...approval, timeoutSeconds: 0.1 } });
    assert.match(await (await impatient.as('alice')).text('count'), /no answer came in time/);
  });
});

test('approval from the terminal', async (t) => {
  const quoted = (command) => command.map((word) => `'${word}'`).join(' ');
  const launcher = (command) => ['script', '-qefc', `exec ${quoted(command)}`, '/dev/null'];
  const approval = { tools: ['*'], except: ['count'], terminal: true, timeoutSeconds: 600 };
  const gateway = await startGateway(t, { approval }, { launcher });
  const client = await gateway.as('alice');
  const code = (index) =>
    waitFor('a prompt', () => [...gateway.stdout.matchAll(/Type (\w+) to/g)][index]?.[1]);
  async function answer(index, line, text) {
    const call = client.text('echo', { text });
    const shown = await code(index);
    gateway.child.stdin.write(`${line ?? shown}\n`);
    return call;
  }
  assert.equal(await client.text('count'), '1');
  assert.equal(await answer(0, undefined, 'first'), 'first');
  assert.match(await answer(1, await code(0), '\x1b[2J\u202e'), /said no/);
  assert.ok(gateway.stdout.includes('{"text":"\\u001b[2J\\u202e"}'));
});

test('secrets and control characters reach neither client nor logs', async (t) => {
  const secret = 'upstream"credential-4711';
  const upstreams = [upstream('modern', { env: { SERVICE: '$' + '{SERVICE_LOGIN}' } })];
  const settings = { upstreams, redact: { patterns: ['ACME-\\d+'] } };
  const gateway = await startGateway(t, settings, { env: { SERVICE_LOGIN: secret } });
  const client = await gateway.as('alice');
  const shaped = `ghp_${'a1'.repeat(18)}`;
  assert.equal(JSON.parse(await client.text('env')).SERVICE, '[redacted]');
  assert.equal(
    await client.text('fail', { text: `login ${secret} failed` }),
    'login [redacted] failed',
  );
  assert.equal(
    await client.text('echo', { text: `${shaped} ${TOKENS.bob} ACME-12` }),
    '[redacted] [redacted] [redacted]',
  );
  assert.equal(
    await client.text('echo', { text: '\x1b[31mred\x1b[0m\0\x07\u009b\tok\n' }),
    'red\tok\n',
  );
  await client.call('count', { nested: { api_key: 'plain-word' } });
  await waitFor("the upstream's stderr", () => gateway.stderr.includes('login [redacted] failed'));
  const logs = gateway.stderr + fs.readFileSync(gateway.log, 'utf8');
  for (const leak of ['credential-4711', shaped, TOKENS.alice, TOKENS.bob, 'plain-word', '\x1b'])
    assert.ok(!logs.includes(leak), leak);
});

test('the audit log', async (t) => {
  const folder = tempFolder({ key: 'a key of sixteen bytes or more' });
  const settings = { audit: { file: 'audit.jsonl', keyFile: 'key', sync: true } };
  const keyed = (...args) => verify('--key-file', `${folder}/key`, ...args);
  let gateway = await startGateway(t, settings, { folder });

  await t.test('holds the decision, and what the sandbox reported', async () => {
    const client = await gateway.as('alice');
    const execution = {
      sandbox: 'box-1',
      exitCode: 3,
      egressHosts: ['a.test'],
      anomalies: ['ptrace'],
    };
    const result = { content: [], _meta: { 'dev.mcp-assay/execution': execution } };
    assert.equal((await client.call('give', { result })).last.result._meta, undefined);
    await client.call('echo', { text: 5, padding: 'x'.repeat(20_000) });
    const [call, outcome, denial] = gateway.records().slice(-3);
    assert.deepEqual(call, {
      ...call,
      user: 'alice',
      tool: 'give',
      decision: 'allow',
      arguments: { result },
    });
    assert.deepEqual(outcome, { ...outcome, ...execution, call: call.seq, outcome: 'ok' });
    assert.equal(typeof outcome.durationMs, 'number');
    assert.deepEqual([denial.decision, denial.arguments.cutFromBytes], ['deny', 20_023]);
    await waitFor('the alert', () => /alert: call \d+ of give by alice/.test(gateway.stderr));
  });

  await t.test('has a call before it runs, and goes on after a kill', async () => {
    const client = await gateway.as('alice');
    const held = client.call('hold').catch(() => {});
    await waitFor('the call', async () => (await client.text('held')) === '1');
    await gateway.stop('SIGKILL');
    await held;
    assert.ok(gateway.records().some(({ tool }) => tool === 'hold'));
    fs.appendFileSync(gateway.log, '{"schema":1,"seq":99,"ti');
    assert.match((await keyed(gateway.log)).output, /cut short/);
    gateway = await startGateway(t, settings, { folder });
    assert.equal(gateway.records().findLast(({ event }) => event === 'start').tornBytes, 24);
    assert.equal((await keyed(gateway.log)).code, 0);
  });

  await t.test('has no member that its schema lacks', () => {
    const { properties } = readJson(path.join(root, 'schemas/audit.schema.json'));
    const keys = gateway.records().flatMap(Object.keys);
    assert.deepEqual(
      keys.filter((key) => !properties[key]),
      [],
    );
  });

  await t.test('shows any change', async () => {
    const lines = fs.readFileSync(gateway.log, 'utf8').split(/(?<=\n)/);
    const head = /Head: (\S+)/.exec((await keyed(gateway.log)).stdout)[1];
    const changes = [
      [lines.with(1, lines[1].replace('deny', 'allow')), /:2: record 2 was altered/],
      [lines.toSpliced(2, 1), /:3: record 4 stands where record 3 should/],
      [lines.slice(1), /:1: record 2 stands/],
      [lines.slice(0, -1), /its end was cut off/],
      [[...lines, 'junk'], /not a record/],
      [[], /no records/],
    ];
    for (const [changed, cause] of changes) {
      const ended = await keyed('--reaches', head, `${tempFolder({ log: changed.join('') })}/log`);
      assert.match(ended.stderr, cause);
      assert.equal(ended.code, 1);
    }
    assert.equal((await verify(gateway.log)).code, 1);
  });

  await t.test('is one chain across a rotation', async () => {
    const rotated = `${gateway.log}.1`;
    fs.renameSync(gateway.log, rotated);
    gateway.child.kill('SIGHUP');
    await waitFor('the new file', () => fs.statSync(gateway.log, { throwIfNoEntry: false })?.size);
    assert.equal((await keyed(rotated, gateway.log)).code, 0);
    const head = /Head: (\S+)/.exec((await keyed(rotated)).stdout)[1];
    assert.equal((await keyed('--after', head, gateway.log)).code, 0);
  });
});

test('a call that cannot be logged is refused', async (t) => {
  const launcher = (command) => ['prlimit', '--fsize=4096', ...command];
  const gateway = await startGateway(t, {}, { launcher });
  const client = await gateway.as('alice');
  assert.equal((await client.call('count', { padding: 'x'.repeat(5000) })).status, 503);
  assert.equal(await client.text('count'), '1');
  assert.equal((await verify(gateway.log)).code, 0);
  await waitFor('a full log, and ill health', async () => {
    const replies = [await client.call('count'), await send(new URL('/healthz', gateway.url))];
    return replies.every(({ status }) => status === 503);
  });
});

test('SIGTERM lets calls finish, and leaves no process', async (t) => {
  const gateway = await startGateway(t, { limits: { drainSeconds: 600 } });
  const client = await gateway.as('alice');
  const pid = Number(await client.text('pid'));
  const held = client.text('hold', { text: 'finished' });
  await waitFor('the call', async () => (await client.text('held')) === '1');
  gateway.child.kill('SIGTERM');
  await waitFor('the draining', () => gateway.stderr.includes('draining'));
  process.kill(pid, 'SIGUSR2');
  assert.equal(await held, 'finished');
  assert.equal((await gateway.ended).code, 0);
  assert.ok(!fs.existsSync(`/proc/${pid}`));
  assert.equal(gateway.records().at(-1).event, 'stop');
});
