// The gateway between every kind of client and every kind of upstream.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { serveUpstream } from '../servers/upstream.mjs';
import { META, MODERN, startGateway, textOf, upstream } from '../support/gateway.mjs';
import { freePort, servers, tempFolder, waitFor } from '../support/index.mjs';

const LEGACY = '2025-11-25';
const ANSWER = { action: 'accept', content: { name: 'Ada' } };
const capabilities = { elicitation: {} };

async function httpUpstream(t, era, port) {
  const server = await serveUpstream(era, port);
  t.after(server.close);
  return { server, config: { name: 'up', url: server.url, tools: ['*'] } };
}

async function answerQuestion(client, version) {
  if (version === LEGACY) {
    const onMessage = ({ id, method }) =>
      method && client.post({ jsonrpc: '2.0', id, result: ANSWER });
    return client.text('ask', {}, { onMessage });
  }
  const { requestState, inputRequests } = (await client.call('ask')).last.result;
  const inputResponses = { [Object.keys(inputRequests)[0]]: ANSWER };
  assert.match(requestState, /^[0-9a-f]{32}$/);
  return client.text('ask', {}, { params: { requestState, inputResponses } });
}

for (const transport of ['stdio', 'http']) {
  for (const era of ['modern', 'legacy']) {
    test(`a ${era} ${transport} upstream serves clients of both eras`, async (t) => {
      const config = transport === 'http' ? (await httpUpstream(t, era)).config : upstream(era);
      const gateway = await startGateway(t, { upstreams: [config] });
      for (const version of [MODERN, LEGACY]) {
        const client = await gateway.as('alice', { version, capabilities });
        const echoed = (await client.call('echo', { text: 'hi' }, { id: 'own id' })).last;
        assert.equal(echoed.id, 'own id');
        assert.equal(echoed.result.content[0].text, 'hi');
        assert.equal(echoed.result.resultType, version === MODERN ? 'complete' : undefined);
        assert.ok((await client.names()).includes('echo'));
        const prompts = (await client.request('prompts/list')).last.result.prompts;
        assert.deepEqual(prompts, [{ name: 'first' }, { name: 'second' }]);

        const _meta = { progressToken: 'mine', [`${META}logLevel`]: 'info' };
        const { messages } = await client.call('chatter', {}, { params: { _meta } });
        assert.equal(messages[0].params.progressToken, 'mine');
        assert.equal(messages[1].params.data, 'working');
        assert.equal(messages[2].result.content[0].text, 'done');
        assert.equal(await answerQuestion(client, version), 'hello Ada');
      }
    });
  }
}

test('the rules of the wire', async (t) => {
  const gateway = await startGateway(t, { limits: { resultBytes: 100_000 } });
  const client = await gateway.as('alice');
  const old = await gateway.as('alice', { version: LEGACY });
  const refused = ({ status, last }) => [status, last.error?.code];
  const raw = (name, args) =>
    old.post(
      `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${name}","arguments":${args}}}`,
    );

  await t.test('numbers and lone surrogates survive in both directions', async () => {
    const values = '[0.1,1.0,1E+2,-0,12345678901234567890123,9223372036854775808,"\\ud83d"]';
    const seen = JSON.parse(textOf(await raw('seen', `{\n"v": ${values}}`)));
    assert.ok(seen.body.includes(`{"v":${values}}`), seen.body);
    const reply = await client.call('raw', { json: `{"content":[],"v":${values}}` });
    assert.ok(reply.text.includes(values), reply.text);
  });

  await t.test('what two parsers could read differently is refused', async () => {
    assert.deepEqual(refused(await raw('echo', '{"text":"a","text":"b"}')), [400, -32700]);
    assert.deepEqual(refused(await raw('echo', '{"text":"a"},"Name":"hidden"')), [400, -32600]);
    assert.deepEqual(refused(await raw('echo', '{"text":"a"},"argumentſ":{}')), [400, -32600]);
    assert.deepEqual(refused(await raw('echo\\u0000', '{}')), [200, -32602]);
    assert.deepEqual(refused(await raw('echo', '['.repeat(9000))), [400, -32700]);
    assert.match(
      textOf(await raw('echo', `[${'0,'.repeat(250_000)}0]`)),
      /more than 250000 values/,
    );
    assert.match(await client.text('echo', { text: 'a', TEXT: 5 }), /must be spelt "text"/);
  });

  await t.test('headers must match the body', async () => {
    const echo = (headers, from = client) => from.call('echo', { text: 'a' }, { headers });
    for (const name of ['mcp-name', 'mcp-method', 'mcp-protocol-version'])
      for (const value of ['other', undefined])
        assert.deepEqual(refused(await echo({ [name]: value })), [400, -32020]);
    assert.deepEqual(refused(await echo({ 'mcp-name': 'other' }, old)), [400, -32020]);
    assert.equal(textOf(await echo({ 'mcp-name': '=?base64?ZWNobw==?=' })), 'a');
    const region = (value) =>
      client.call('region', { region: 'eu' }, { headers: { 'mcp-param-region': value } });
    assert.equal(textOf(await region('eu')), 'ran');
    for (const value of ['us', undefined, '=?base64?ZXU?='])
      assert.deepEqual(refused(await region(value)), [400, -32020]);
  });

  await t.test('each era has its own methods and versions', async () => {
    assert.deepEqual(refused(await client.request('ping')), [404, -32601]);
    assert.deepEqual(refused(await old.request('vendor/unknown')), [200, -32601]);
    const future = { headers: { 'mcp-protocol-version': '2099-01-01' } };
    const _meta = { [`${META}protocolVersion`]: '2099-01-01' };
    assert.deepEqual(refused(await client.request('tools/list', { _meta }, future)), [400, -32022]);
    assert.deepEqual(refused(await old.request('ping', {}, future)), [400, -32022]);
    const discovered = (await client.request('server/discover')).last.result;
    assert.equal(discovered.instructions, 'A server for tests.');
    assert.equal(
      (await client.request('resources/read', { uri: 'note://a' })).last.result.cacheScope,
      'private',
    );
  });

  await t.test('only 2025-03-26 takes batches', async () => {
    const batch = [1, 2].map((id) => ({
      jsonrpc: '2.0',
      id,
      method: 'tools/call',
      params: { name: 'echo', arguments: { text: `${id}` } },
    }));
    const { messages } = await (await gateway.as('alice', { version: '2025-03-26' })).post(batch);
    assert.deepEqual(messages.map(({ id, result }) => `${id}${result.content[0].text}`).sort(), [
      '11',
      '22',
    ]);
    assert.deepEqual(refused(await old.post(batch)), [400, -32600]);
  });

  await t.test('schemas hold for arguments and for output', async () => {
    assert.match(await client.text('echo', { text: 5 }), /^Invalid arguments for echo/);
    assert.equal((await client.call('typed', { total: 1 })).last.result.isError, undefined);
    assert.match(await client.text('typed', { sum: 1 }), /does not fit the output schema/);
    assert.match(await client.text('remote'), /^Unknown tool/);
    assert.match(await client.text('big', { size: 200_000 }), /larger than the limit/);
  });

  await t.test('a cancelled call is cancelled upstream', async () => {
    const controller = new AbortController();
    const closed = client.call('hold', {}, { signal: controller.signal }).catch(() => {});
    const told = old.call('hold', {}, { id: 'slow' });
    await waitFor('both calls', async () => (await client.text('held')) === '2');
    controller.abort();
    await old.post({
      jsonrpc: '2.0',
      method: 'notifications/cancelled',
      params: { requestId: 'slow' },
    });
    await Promise.all([closed, told]);
    await waitFor('both cancellations', async () => (await client.text('cancelled')) === '2');
  });

  await t.test('changes reach those who listen for them', async () => {
    const heard = { modern: [], legacy: [] };
    const notifications = { toolsListChanged: true, resourceSubscriptions: ['note://a'] };
    const ignore = () => {};
    client
      .request(
        'subscriptions/listen',
        { notifications },
        { id: 7, onMessage: (m) => heard.modern.push(m) },
      )
      .catch(ignore);
    await new Promise((onHead) =>
      old.post(undefined, { onHead, onMessage: (m) => heard.legacy.push(m) }).catch(ignore),
    );
    await old.request('resources/subscribe', { uri: 'note://b' });
    await waitFor('the acknowledgement', () => heard.modern.length);
    const updated = (uri) => ({ method: 'notifications/resources/updated', params: { uri } });
    await client.call('announce', { notifications: [updated('note://a'), updated('note://b')] });
    await client.call('grow');
    await waitFor('the changes', () => heard.modern.length === 3 && heard.legacy.length === 2);
    assert.deepEqual(heard.modern[1].params, {
      uri: 'note://a',
      _meta: { [`${META}subscriptionId`]: 7 },
    });
    assert.equal(heard.legacy[0].params.uri, 'note://b');
    assert.equal(heard.legacy[1].method, 'notifications/tools/list_changed');
    assert.equal(await client.text('grown'), 'new');
  });
});

test('several upstreams keep their names apart', async (t) => {
  const gateway = await startGateway(t, {
    upstreams: [
      upstream('modern', {
        name: 'a',
        prefix: '',
        tools: ['pid', 'echo'],
        resources: ['note://open/*'],
      }),
      upstream('legacy', { name: 'b', tools: ['pid'], prompts: ['f*'], resources: [] }),
      { name: 'down', url: `http://127.0.0.1:${await freePort()}/mcp`, tools: ['*'] },
    ],
  });
  const client = await gateway.as('alice');
  const result = async (...args) => (await client.request(...args)).last.result;
  assert.deepEqual(await client.names(), ['echo', 'pid', 'b__pid']);
  assert.notEqual(await client.text('pid'), await client.text('b__pid'));
  assert.equal(await client.text('b__echo', { text: 'x' }), 'Unknown tool: b__echo');
  assert.equal((await result('prompts/get', { name: 'b__first' })).description, 'first');
  const ref = { type: 'ref/prompt', name: 'b__first' };
  assert.deepEqual((await result('completion/complete', { ref })).completion.values, ['first']);
  assert.deepEqual(
    (await result('resources/list')).resources.map(({ uri }) => uri),
    ['note://open/a'],
  );
  assert.ok(await result('resources/read', { uri: 'note://open/a' }));
  for (const uri of ['note://closed/b', 'note://open/../closed/b', 'note://open/%2E%2e/closed/b'])
    assert.equal(await result('resources/read', { uri }), undefined);
});

test('an HTTP upstream gets its own credential, and a session for each session', async (t) => {
  const { server, config } = await httpUpstream(t, 'legacy');
  const headers = { 'X-Tenant': 'blue' };
  const gateway = await startGateway(t, { upstreams: [{ ...config, headers }] });
  const seen = async (client) =>
    JSON.parse(await client.text('seen', {}, { headers: { cookie: 'a=b' } })).headers;
  const [one, two] = [
    await gateway.as('alice', { version: LEGACY }),
    await gateway.as('alice', { version: LEGACY }),
  ];
  const first = await seen(one);
  assert.equal(first['x-tenant'], 'blue');
  assert.deepEqual([first.authorization, first.cookie], [undefined, undefined]);
  assert.notEqual(first['mcp-session-id'], (await seen(two))['mcp-session-id']);
  assert.notEqual(first['mcp-session-id'], one.headers['mcp-session-id']);

  await one.post(undefined, { method: 'DELETE' });
  await waitFor('the end of its session', () => !server.sessions.has(first['mcp-session-id']));
  server.sessions.clear();
  assert.match(await two.text('echo', { text: 'x' }), /its session has ended/);
  assert.equal(await two.text('echo', { text: 'x' }), 'x');
});

test('an HTTP upstream that starts late is taken up', async (t) => {
  const port = await freePort();
  const gateway = await startGateway(t, {
    upstreams: [{ name: 'up', url: `http://127.0.0.1:${port}/mcp`, tools: ['*'] }],
  });
  const client = await gateway.as('alice', { version: LEGACY });
  assert.match(await client.text('echo', { text: 'x' }), /^upstream up: /);
  await httpUpstream(t, 'modern', port);
  await waitFor(
    'the upstream',
    async () => (await client.text('region', { region: 'é' })) === '=?base64?w6k=?=',
  );
});

test('a dead upstream is restarted, but never with an older revision', async (t) => {
  const era = path.join(tempFolder({ era: 'modern' }), 'era');
  const script = 'exec "$0" "$1" "$(cat "$2")"';
  const command = ['sh', '-c', script, process.execPath, path.join(servers, 'upstream.mjs'), era];
  const client = await (await startGateway(t, { upstreams: [upstream('', { command })] })).as(
    'alice',
  );
  const pid = await client.text('pid');
  assert.match(await client.text('exit'), /^upstream up: it (ended|closed)/);
  assert.match(await client.text('pid'), new RegExp(`^(?!${pid}$)\\d+$`));
  fs.writeFileSync(era, 'legacy');
  await client.call('exit');
  assert.match(await client.text('pid'), /does not speak revision 2026-07-28/);
});

test('a legacy server that ignores the probe, or dies of it, is still served', async (t) => {
  for (const script of [
    'read -r probe; exec "$@"',
    'read -r first; case $first in *discover*) exit 1;; esac; { echo "$first"; cat; } | "$@"',
  ]) {
    const command = ['sh', '-c', script, 'sh', ...upstream('legacy').command];
    const client = await (await startGateway(t, { upstreams: [upstream('', { command })] })).as(
      'alice',
    );
    assert.equal(await client.text('echo', { text: 'x' }), 'x');
  }
});

test('a modern server that answers the probe last is still modern', async (t) => {
  const script = 'read -r probe; read -r next; { echo "$next"; echo "$probe"; cat; } | "$@"';
  const command = ['sh', '-c', script, 'sh', ...upstream('modern').command];
  const gateway = await startGateway(t, { upstreams: [upstream('', { command })] });
  assert.match(gateway.stderr, /upstream up: revision 2026-07-28/);
});

test('progress extends a call only so far', async (t) => {
  const client = await (
    await startGateway(t, { limits: { callSeconds: 0.3, callMaxSeconds: 0.6 } })
  ).as('alice');
  const params = { _meta: { progressToken: 1 } };
  assert.match(await client.text('hold'), /did not answer in time/);
  assert.match(
    await client.text('chatter', { forever: true }, { params }),
    /did not answer in time/,
  );
});
