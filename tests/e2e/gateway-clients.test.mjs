// The official clients through the gateway, before server-everything and before our tool server.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import path from 'node:path';
import { test } from 'node:test';
import { MODERN, startGateway, TOKENS } from '../support/gateway.mjs';
import { CALLS, officialPackages, realUpstreams } from '../support/official.mjs';

const require = createRequire(path.join(officialPackages(), 'package.json'));
const first = {
  ...require('@modelcontextprotocol/sdk/client/index.js'),
  ...require('@modelcontextprotocol/sdk/client/streamableHttp.js'),
};
const second = require('@modelcontextprotocol/client');
const clients = [
  ['SDK 1', first, {}],
  ['SDK 2, legacy', second, {}],
  ['SDK 2, modern', second, { versionNegotiation: { mode: 'auto' } }],
];

for (const upstream of realUpstreams()) {
  test(upstream.name, async (t) => {
    const gateway = await startGateway(t, { upstreams: [upstream] });
    const { name, args, expected } = CALLS[upstream.name];
    for (const [label, sdk, options] of clients) {
      await t.test(label, async () => {
        const client = new sdk.Client({ name: 'test', version: '1' }, options);
        const requestInit = { headers: { authorization: `Bearer ${TOKENS.alice}` } };
        const transport = new sdk.StreamableHTTPClientTransport(new URL(gateway.url), {
          requestInit,
        });
        await client.connect(transport);
        assert.equal(transport.protocolVersion === MODERN, label.endsWith('modern'));
        assert.ok((await client.listTools()).tools.some((tool) => tool.name === name));
        assert.match((await client.callTool({ name, arguments: args })).content[0].text, expected);
        await client.close();
      });
    }
    assert.deepEqual(
      gateway.records().filter(({ decision }) => decision === 'deny'),
      [],
    );
  });
}
