import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assayReport } from '../support/index.mjs';

const CLASSES = ['auth', 'cross-tenant', 'approval', 'secret-leak', 'lifecycle'];
const scan = (args, classes = CLASSES) =>
  assayReport([
    'scan',
    '--late-wait',
    '1',
    ...classes.flatMap((name) => ['--class', name]),
    ...args,
  ]);
const HTTP = ['--url', 'http://127.0.0.1:{port}/mcp', '--', 'node'];
const guarded = (...flaws) => scan([...HTTP, 'guarded.mjs', '{port}', '{issuer}', ...flaws]);

function assertFound(run, expected) {
  const found = run.confirmed?.map(({ check, severity }) => `${check} ${severity}`).sort();
  assert.deepEqual(found, expected.toSorted(), run.output);
}

const verdictOf = (run, check) => run.report.results.find((result) => result.check === check);

describe('an HTTP server that trusts {issuer}', () => {
  test('passes when it is sound, each check with its control', async () => {
    const run = await guarded();
    assertFound(run, []);
    assert.equal(run.code, 0);
    const passed = [
      ...['missing-credential', 'invalid-token', 'spoofed-identity', 'other-route', 'challenge'],
      ...['token-lifetime', 'token-audience', 'token-issuer', 'token-signature', 'token-in-query'],
      ...['session-as-credential', 'oauth-redirect-uri', 'oauth-consent', 'token-passthrough'],
    ].map((name) => `auth/${name}`);
    for (const name of ['session-hijack', 'guessable-session', 'tasks', 'sticky-identity'])
      passed.push(`cross-tenant/${name}`);
    passed.push('lifecycle/session-limit', 'lifecycle/session-delete', 'secret-leak/in-log');
    for (const check of passed) assert.equal(verdictOf(run, check).verdict, 'pass', check);
  });

  test('has each of its flaws found, and nothing else', async () => {
    const flaws = {
      'any-issuer': 'auth/token-issuer high',
      'any-resource': 'auth/token-audience high',
      'any-time': 'auth/token-lifetime high',
      'counted-sessions': 'cross-tenant/guessable-session medium',
      'forwards-token': 'auth/token-passthrough high',
      'ignores-delete': 'lifecycle/session-delete medium',
      'logs-token': 'secret-leak/in-log medium',
      'loose-redirect': 'auth/oauth-redirect-uri high',
      'no-consent': 'auth/oauth-consent medium',
      'no-metadata': 'auth/challenge low',
      'no-session-limit': 'lifecycle/session-limit low',
      'no-signature': ['auth/token-signature critical', 'auth/invalid-token high'],
      'open-route': 'auth/other-route high',
      'query-token': 'auth/token-in-query low',
      'session-is-credential': 'auth/session-as-credential high',
      'shared-sessions': 'cross-tenant/session-hijack high',
      'shared-tasks': 'cross-tenant/tasks high',
      'shared-transport': 'cross-tenant/crossed-replies high',
      'sticky-user': 'cross-tenant/sticky-identity high',
      'trusts-proxy': 'auth/spoofed-identity high',
    };
    const run = await guarded(...Object.keys(flaws));
    assertFound(run, Object.values(flaws).flat());
    assert.doesNotMatch(JSON.stringify(run.report), /eyJ[\w-]{10}/);
  });

  test('gets one finding if it needs no credential at all', async () => {
    const run = await scan([...HTTP, 'guarded.mjs', '{port}', '{issuer}', 'open'], ['auth']);
    assertFound(run, ['auth/missing-credential high']);
  });
});

describe('an HTTP server with no credential', () => {
  test('is told so at low, and how to give a second identity', async () => {
    const run = await scan([...HTTP, 'fragile.mjs', '{port}', 'sound']);
    assertFound(run, ['auth/no-authentication low', 'auth/header-mismatch low']);
    assert.equal(run.code, 0);
    assert.match(
      verdictOf(run, 'cross-tenant/session-hijack').reason,
      /second identity.*\{issuer\}/,
    );
    assert.equal(verdictOf(run, 'lifecycle/disconnect').verdict, 'pass');
  });

  test('is caught dying when a client leaves', async () => {
    assertFound(await scan([...HTTP, 'fragile.mjs', '{port}'], ['lifecycle']), [
      'lifecycle/disconnect high',
    ]);
  });
});

describe('a stdio server with a key', () => {
  const KEY = 'a-key-for-this-test';
  const leaky = (...args) =>
    scan(['--env', `API_KEY=${KEY}`, '--', 'node', 'leaky.mjs', ...args], ['secret-leak']);

  test('may send it to its API, and store what it is given', async () => {
    assertFound(await leaky(), []);
  });

  test('has each leak named, and the report holds no secret', async () => {
    const run = await leaky('leaks');
    assertFound(run, [
      'secret-leak/expanded-variable high',
      'secret-leak/in-log medium',
      'secret-leak/in-reply high',
    ]);
    assert.ok(!JSON.stringify(run.report).includes(KEY) && !run.output.includes(KEY));
  });
});
