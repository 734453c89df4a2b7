// Who gets through the gateway, and what users can learn of each other.
import assert from 'node:assert/strict';
import crypto from 'node:crypto';
import fs from 'node:fs';
import https from 'node:https';
import path from 'node:path';
import { test } from 'node:test';
import { sendJson, serveHttp } from '../servers/lib/server.mjs';
import {
  gatewayCommand,
  gatewayConfig,
  MODERN,
  send,
  sendRaw,
  startGateway,
  TOKENS,
  textOf,
  upstream,
} from '../support/gateway.mjs';
import { run, tempFolder, waitFor } from '../support/index.mjs';

const version = '2025-11-25';
const ISSUER = { issuer: 'https://issuer.test', audience: 'https://gateway.test/mcp' };
const now = () => Math.floor(Date.now() / 1000);
const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
const keyPair = () => crypto.generateKeyPairSync('ec', { namedCurve: 'P-256' });

function jwt(key, claims = {}, header = {}) {
  const usual = {
    iss: ISSUER.issuer,
    aud: ISSUER.audience,
    sub: 'carol',
    exp: now() + 3600,
    scope: '*',
  };
  const text = `${encode({ alg: 'ES256', ...header })}.${encode({ ...usual, ...claims })}`;
  return `${text}.${crypto.sign('sha256', Buffer.from(text), { key, dsaEncoding: 'ieee-p1363' }).toString('base64url')}`;
}

test('the door', async (t) => {
  const listen = { port: 0, origins: ['https://app.test'], hosts: ['gateway.test'] };
  const gateway = await startGateway(t, { listen, limits: { requestBytes: 4096 } });
  const client = await gateway.as('alice');
  const status = async (headers) => (await client.request('tools/list', {}, { headers })).status;
  const at = (route, options) => send(new URL(route, gateway.url), options);
  const head = `POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${TOKENS.alice}\r\nContent-Type: application/json\r\n`;

  await t.test('only health and metadata are open', async () => {
    for (const route of [
      '/mcp',
      '/metrics',
      '/',
      `/mcp?access_token=${TOKENS.alice}`,
      '/healthz/x',
    ])
      assert.equal((await at(route)).status, 401);
    for (const authorization of ['Bearer ', `Basic ${TOKENS.alice}`, `Bearer ${TOKENS.alice}x`])
      assert.equal(await status({ authorization }), 401);
    assert.deepEqual((await at('/healthz')).last, { status: 'ok' });
    const metadata = /resource_metadata="(.*?)"/.exec(
      (await at('/mcp')).headers['www-authenticate'],
    );
    assert.equal((await send(metadata[1])).last.resource, gateway.url);
    await client.call('echo', { text: 'x' });
    assert.match(
      (await at('/metrics', { headers: client.headers })).text,
      /^assay_gateway_calls_total{outcome="ok"} 1$/m,
    );
  });

  await t.test('a web page from elsewhere gets nothing', async () => {
    for (const host of ['rebound.test', 'localhost.rebound.test', 'localhost:1@rebound.test'])
      assert.equal(await status({ host }), 403);
    for (const origin of [
      'http://rebound.test',
      'null',
      'http://localhost:1',
      'https://app.test.rebound.test',
    ])
      assert.equal(await status({ origin }), 403);
    for (const type of ['text/plain', 'text/plain; application/json', 'application/jsonp'])
      assert.equal(await status({ 'content-type': type }), 415);
    assert.equal(await status({ origin: 'https://app.test', host: 'gateway.test:443' }), 200);
    assert.equal(await status({ origin: new URL(gateway.url).origin }), 200);
    const headers = { origin: 'https://app.test', 'access-control-request-method': 'POST' };
    const preflight = await at('/mcp', { method: 'OPTIONS', headers });
    assert.equal(preflight.headers['access-control-allow-origin'], 'https://app.test');
  });

  await t.test('unclear framing and oversized requests are refused', async () => {
    const cases = [
      ['Content-Length: 2\r\nContent-Length: 3\r\n\r\n{}', 400],
      ['Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n', 400],
      ['Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n', 400],
      ['Host: other\r\n\r\n', 400],
      ['Content-Length: 999999999\r\n\r\n', 413],
      [`Transfer-Encoding: chunked\r\n\r\n2000\r\n${'x'.repeat(0x2000)}\r\n`, 413],
      [`X: ${'x'.repeat(40_000)}\r\n\r\n`, 431],
    ];
    for (const [rest, expected] of cases)
      assert.match(await sendRaw(gateway.url, head + rest), new RegExp(`^HTTP/1.1 ${expected} `));
  });

  await t.test('pipelined requests are answered in order, even after a refusal', async () => {
    const post = (text, start = head, extra = '') => {
      const params = { name: 'echo', arguments: { text } };
      const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params });
      return `${start}${extra}Content-Length: ${body.length}\r\n\r\n${body}`;
    };
    const bytes =
      post('one') +
      post('two', head.replace('alice', 'other')) +
      post('three', head, 'Connection: close\r\n');
    assert.deepEqual((await sendRaw(gateway.url, bytes)).match(/"one"|"two"|1.1 401|"three"/g), [
      '"one"',
      '1.1 401',
      '"three"',
    ]);
  });
});

test('slow requests end, and cannot keep others out', async (t) => {
  const slow = await startGateway(t, { limits: { requestSeconds: 0.2 } });
  const unfinished = () => sendRaw(slow.url, 'POST /mcp HTTP/1.1\r\nHo').catch(() => '');
  await waitFor('a timeout', async () => (await unfinished()).startsWith('HTTP/1.1 408 '));

  const gateway = await startGateway(t, { limits: { connections: 4 } });
  let evicted = 0;
  const count = () => evicted++;
  for (let i = 0; i < 10; i++) sendRaw(gateway.url, 'POST /mcp HTTP/1.1\r\nHo').then(count, count);
  await waitFor('the surplus to go', () => evicted === 6);
  assert.equal(await (await gateway.as('alice')).text('echo', { text: 'x' }), 'x');
});

test('each client has a rate and a share of its own', async (t) => {
  const gateway = await startGateway(t, { limits: { rate: 1, callsPerUser: 1 } });
  const [alice, bob] = [await gateway.as('alice'), await gateway.as('bob')];
  const limited = await waitFor('a refusal', async () => {
    const reply = await alice.call('count');
    return reply.status === 429 && reply;
  });
  assert.equal(limited.headers['retry-after'], '1');
  assert.equal((await alice.request('tools/list')).status, 200);
  bob.call('hold').catch(() => {});
  await waitFor('the held call', async () => (await alice.text('held')) === '1');
  assert.match(textOf(await bob.request('tools/list')), /too many requests are in flight/);
});

test('JWTs', async (t) => {
  const { publicKey, privateKey } = keyPair();
  const pem = publicKey.export({ type: 'spki', format: 'pem' });
  const auth = {
    tokens: [{ user: 'carol', token: TOKENS.alice }],
    jwt: { ...ISSUER, algorithm: 'ES256', keyFile: 'public.pem', leewaySeconds: 0 },
    scopes: { 'mcp.read': ['tools:e*', 'prompts'] },
  };
  const upstreams = [upstream('modern', { tools: ['echo', 'count'] })];
  const gateway = await startGateway(
    t,
    { auth, upstreams },
    { folder: tempFolder({ 'public.pem': pem }) },
  );
  const status = async (token) => (await (await gateway.as(token)).request('tools/list')).status;

  await t.test('every claim and the signature are checked', async () => {
    const good = jwt(privateKey, { aud: ['other', ISSUER.audience] });
    const [header, claims, signature] = good.split('.');
    const confused = `${encode({ alg: 'HS256' })}.${claims}`;
    assert.equal(await status(good), 200);
    const bad = [
      ...[
        { exp: now() - 1 },
        { exp: undefined },
        { exp: '9999999999' },
        { nbf: now() + 3600 },
        { aud: 'other' },
        { aud: undefined },
        { iss: 'other' },
        { sub: undefined },
        { sub: 'a\0b' },
      ].map((change) => jwt(privateKey, change)),
      jwt(keyPair().privateKey),
      jwt(privateKey, {}, { crit: ['x'] }),
      jwt(privateKey, {}, { alg: 'ES384' }),
      `${encode({ alg: 'none' })}.${claims}.`,
      `${confused}.${crypto.createHmac('sha256', pem).update(confused).digest('base64url')}`,
      `${header}.${jwt(privateKey, { sub: 'root' }).split('.')[1]}.${signature}`,
    ];
    for (const token of bad) assert.equal(await status(token), 401, token);
  });

  await t.test('a token that was accepted still expires', async () => {
    const token = await waitFor('a token in time', async () => {
      const brief = jwt(privateKey, { exp: now() + 2 });
      return (await status(brief)) === 200 && brief;
    });
    await waitFor('its expiry', async () => (await status(token)) === 401);
  });

  await t.test('allowlist and scopes hold for listing and calling, in both eras', async () => {
    for (const era of [MODERN, version]) {
      const reader = await gateway.as(jwt(privateKey, { scope: 'openid mcp.read' }), {
        version: era,
      });
      const admin = await gateway.as(jwt(privateKey, { scope: undefined, scp: ['tools:*'] }), {
        version: era,
      });
      assert.deepEqual(await admin.names(), ['echo', 'count']);
      assert.deepEqual(await reader.names(), ['echo']);
      assert.equal(await admin.text('hidden'), 'Unknown tool: hidden');
      const denied = await reader.call('count');
      assert.equal(denied.status, 403);
      assert.match(
        denied.headers['www-authenticate'],
        /error="insufficient_scope", scope="tools:count"/,
      );
      assert.equal((await reader.request('resources/read', { uri: 'note://a' })).status, 403);
    }
  });

  await t.test('a subject is not the static user of the same name', async () => {
    const { headers } = await gateway.as('alice', { version });
    const subject = await gateway.as(jwt(privateKey), { version });
    const stolen = { headers: { 'mcp-session-id': headers['mcp-session-id'] } };
    assert.equal((await subject.request('ping', {}, stolen)).status, 404);
  });
});

test('keygen and token agree with another implementation', async (t) => {
  const options = {
    ES256: { dsaEncoding: 'ieee-p1363' },
    ES384: { dsaEncoding: 'ieee-p1363' },
    PS256: { padding: crypto.constants.RSA_PKCS1_PSS_PADDING },
    EdDSA: {},
  };
  for (const [algorithm, option] of Object.entries(options)) {
    const folder = tempFolder();
    const keygen = ['keygen', '-o', folder, '--algorithm', algorithm];
    assert.equal((await gatewayCommand(keygen)).code, 0);
    assert.equal(fs.statSync(`${folder}/private.pem`).mode & 0o777, 0o600);
    const gateway = await startGateway(
      t,
      { auth: { jwt: { ...ISSUER, algorithm, jwksFile: 'jwks.json' } } },
      { folder },
    );
    const mint = 'token -c gateway.json --key private.pem --user dave --scope tools:echo'.split(
      ' ',
    );
    const token = (await gatewayCommand(mint, { cwd: folder })).stdout.trim();
    const [header, claims, signature] = token.split('.');
    const key = { key: fs.readFileSync(`${folder}/public.pem`), ...option };
    const digest = algorithm === 'EdDSA' ? null : `sha${algorithm.slice(2)}`;
    assert.ok(
      crypto.verify(
        digest,
        Buffer.from(`${header}.${claims}`),
        key,
        Buffer.from(signature, 'base64url'),
      ),
    );
    assert.deepEqual(await (await gateway.as(token)).names(), ['echo']);
    if (algorithm === 'EdDSA')
      assert.match((await gatewayCommand(keygen)).stderr, /is there already/);
  }
});

test('keys from a URL can be rotated', async (t) => {
  const pairs = { old: keyPair(), fresh: keyPair() };
  let kid = 'old';
  const intercept = (_, response) =>
    sendJson(response, 200, {
      keys: [{ ...pairs[kid].publicKey.export({ format: 'jwk' }), kid }],
    }) ?? true;
  const issuer = await serveHttp({}, { intercept });
  t.after(() => issuer.close());
  const jwksUrl = `http://127.0.0.1:${issuer.address().port}/jwks.json`;
  const gateway = await startGateway(t, {
    auth: { jwt: { ...ISSUER, algorithm: 'ES256', jwksUrl } },
  });
  const [old, fresh] = await Promise.all(
    Object.entries(pairs).map(([kid, pair]) => gateway.as(jwt(pair.privateKey, {}, { kid }))),
  );
  const status = async (client) => (await client.request('server/discover')).status;
  await waitFor('the first key', async () => (await status(old)) === 200);
  kid = 'fresh';
  await waitFor('the new key', async () => (await status(fresh)) === 200);
  assert.equal(await status(old), 401);
});

test('TLS', async (t) => {
  const folder = tempFolder();
  const request =
    'req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
  await run('openssl', request.split(' '), { cwd: folder });
  const listen = { port: 0, tls: { certificateFile: 'cert.pem', keyFile: 'key.pem' } };
  const gateway = await startGateway(t, { listen }, { folder });
  const secure = { transport: https, ca: fs.readFileSync(path.join(folder, 'cert.pem')) };
  const text = 'large '.repeat(300_000);
  assert.ok((await (await gateway.as('alice')).text('echo', { text }, secure)) === text);
  await assert.rejects(send(gateway.url.replace('https:', 'http:')));

  const inner = {
    url: gateway.url,
    tools: ['echo'],
    headers: { Authorization: `Bearer ${TOKENS.bob}` },
  };
  const upstreams = [
    { name: 'trusted', ...inner, caFile: 'cert.pem' },
    { name: 'unknown', ...inner },
  ];
  const outer = await startGateway(t, { upstreams, audit: { file: 'outer.jsonl' } }, { folder });
  assert.deepEqual(await (await outer.as('alice')).names(), ['trusted__echo']);
  fs.writeFileSync(
    `${folder}/bad.json`,
    JSON.stringify(
      gatewayConfig({ listen: { port: 0, tls: { ...listen.tls, keyFile: 'cert.pem' } } }),
    ),
  );
  assert.match(
    (await gatewayCommand(['check', '-c', `${folder}/bad.json`])).stderr,
    /cert.pem: is not the .* key/,
  );
});

test('users are kept apart', async (t) => {
  const upstreams = [
    upstream('modern', { prefix: '' }),
    upstream('legacy', { name: 'old' }),
    upstream('modern', { name: 'own', isolation: 'user' }),
  ];
  const gateway = await startGateway(t, { upstreams, limits: { sessionsPerUser: 2, sessions: 3 } });
  const capabilities = { elicitation: {} };
  const [alice, bob] = [
    await gateway.as('alice', { capabilities }),
    await gateway.as('bob', { capabilities }),
  ];

  await t.test('replies to the same id do not cross', async () => {
    const calls = [alice, bob].map((client, i) =>
      client.text('hold', { text: `for ${i}` }, { id: 1 }),
    );
    await waitFor('both calls', async () => (await alice.text('held')) === '2');
    await alice.call('release');
    assert.deepEqual(await Promise.all(calls), ['for 0', 'for 1']);
  });

  await t.test('request state serves one user and one call, once', async () => {
    const { requestState } = (await alice.call('ask', { n: 1 })).last.result;
    const inputResponses = { who: { action: 'accept', content: { name: 'Ada' } } };
    const retry = (client, n, state = requestState) =>
      client.text('ask', { n }, { params: { requestState: state, inputResponses } });
    for (const attempt of [
      [bob, 1],
      [alice, 2],
      [alice, 1, 'own-state'],
    ])
      assert.match(await retry(...attempt), /^requestState is unknown/);
    assert.equal(await retry(alice, 1), 'hello Ada');
    assert.match(await retry(alice, 1), /^requestState is unknown/);
  });

  await t.test('a task is known only to its owner', async () => {
    const { taskId } = (await alice.call('count', {}, { params: { task: {} } })).last.result.task;
    const { status, taskId: again } = (await alice.request('tasks/get', { taskId })).last.result;
    assert.deepEqual([status, again], ['working', taskId]);
    assert.equal(textOf(await bob.request('tasks/get', { taskId })), 'Unknown task');
    assert.equal(textOf(await alice.request('tasks/get', { taskId: 'task-1' })), 'Unknown task');
  });

  await t.test("a shared server's questions go to nobody once it has several users", async () => {
    await bob.call('old__count');
    assert.equal(await alice.text('old__ask'), 'nobody answered');
  });

  await t.test('an isolated server has a process for each user', async () => {
    assert.equal(await alice.text('own__pid'), await alice.text('own__pid'));
    assert.notEqual(await alice.text('own__pid'), await bob.text('own__pid'));
  });

  await t.test('sessions are bound, capped and can be ended', async () => {
    const open = (user) => gateway.as(user, { version });
    const ping = async (client, headers) => (await client.request('ping', {}, { headers })).status;
    const [first, second, others] = [await open('alice'), await open('alice'), await open('bob')];
    const stolen = { 'mcp-session-id': second.headers['mcp-session-id'] };
    assert.equal(await ping(others, stolen), 404);
    assert.equal((await others.post(undefined, { method: 'DELETE', headers: stolen })).status, 404);
    assert.equal((await open('bob')).hello.status, 503);
    const third = await open('alice');
    await third.post(undefined, { method: 'DELETE' });
    assert.deepEqual([await ping(first), await ping(second), await ping(third)], [404, 200, 404]);
  });
});

test('sessions and request state expire', async (t) => {
  const gateway = await startGateway(t, { limits: { sessionSeconds: 0.1, stateSeconds: 0.05 } });
  const client = await gateway.as('alice');
  const { requestState } = (await client.call('ask')).last.result;
  const old = await gateway.as('alice', { version });
  const metrics = () => send(new URL('/metrics', gateway.url), { headers: client.headers });
  await waitFor('the expiry', async () =>
    /^assay_gateway_sessions 0$/m.test((await metrics()).text),
  );
  assert.equal((await old.request('ping')).status, 404);
  assert.match(await client.text('ask', {}, { params: { requestState } }), /expired/);
});
