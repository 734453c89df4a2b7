// Inspector and the conformance suite through the gateway. Both need Node 22.19 or later: run this
// with it, or name it in ASSAY_NODE22. ASSAY_CONFORMANCE_SERVER may name the folder
// examples/servers/typescript of the suite's repository, after
// `npm install @modelcontextprotocol/sdk@1.32.3` there.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { test } from 'node:test';
import { MODERN, startGateway, TOKENS } from '../support/gateway.mjs';
import {
  freePort,
  npmInstall,
  readJson,
  root,
  run,
  start,
  tempFolder,
  waitForPort,
} from '../support/index.mjs';
import { CALLS, everything, realUpstreams } from '../support/official.mjs';

const LEGACY = '2025-11-25';
const node =
  process.env.ASSAY_NODE22 ??
  (Number.parseInt(process.versions.node, 10) >= 22 && process.execPath);
const skip = !node && 'needs Node 22; set ASSAY_NODE22';
const fixture = process.env.ASSAY_CONFORMANCE_SERVER;
const loopbackOnly = ['--import', path.join(root, 'tests/support/loopback-only.mjs')];
const tool = (spec, name) =>
  path.join(npmInstall(`@modelcontextprotocol/${spec}`), 'node_modules/.bin', name);

/** Scenarios that pass directly but not through the gateway. docs/gateway.md gives the reasons. */
const EXCEPTIONS = { everything: ['tools-call-error', 'tools-call-simple-text'], fixture: [] };

test('Inspector lists and calls in both eras', { skip }, async (t) => {
  const inspector = tool('inspector@2.12.0', 'mcp-inspector');
  for (const upstream of realUpstreams()) {
    const gateway = await startGateway(t, { upstreams: [upstream] });
    const { name, args, expected } = CALLS[upstream.name];
    const [[key, value]] = Object.entries(args);
    for (const era of ['legacy', 'modern']) {
      const common = [
        '--cli',
        gateway.url,
        '--protocol-era',
        era,
        '--header',
        `Authorization: Bearer ${TOKENS.alice}`,
      ];
      const inspect = async (...rest) =>
        (
          await run(node, [inspector, ...common, '--method', ...rest], {
            env: { HOME: tempFolder() },
          })
        ).output;
      assert.match(await inspect('tools/list'), new RegExp(`"name": "${name}"`));
      assert.match(
        await inspect('tools/call', '--tool-name', name, '--tool-arg', `${key}=${value}`),
        expected,
      );
    }
  }
});

/** The suite cannot send a token, so this adds one and changes nothing else. */
async function addToken(t, port, url) {
  const proxy = http.createServer((request, response) => {
    const headers = { ...request.headers, authorization: `Bearer ${TOKENS.alice}` };
    const onward = http.request(url, { method: request.method, headers, agent: false }, (reply) => {
      response.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.on('error', () => {}).pipe(response);
    });
    request.pipe(onward.on('error', () => response.destroy()));
    response.on('close', () => onward.destroy());
  });
  await new Promise((resolve) => proxy.listen(port, '127.0.0.1', resolve));
  t.after(() => proxy.close().closeAllConnections());
}

/** Maps each scenario to its failed checks. */
async function conform(port, revision) {
  const folder = tempFolder();
  const options = [
    '--url',
    `http://127.0.0.1:${port}/mcp`,
    '--suite',
    'all',
    '--spec-version',
    revision,
  ];
  await run(node, [
    tool('conformance@0.2.0-alpha.12', 'conformance'),
    'server',
    ...options,
    '-o',
    folder,
  ]);
  const outcomes = fs
    .readdirSync(folder)
    .map((name) => [
      name.replace(/^server-|-\d{4}-\d\d-\d\dT.*/g, ''),
      readJson(path.join(folder, name, 'checks.json')).filter(({ status }) => status === 'FAILURE'),
    ]);
  return new Map(outcomes);
}

async function compare(t, label, revision, args, cwd) {
  const [direct, through] = [await freePort(), await freePort()];
  const server = start(node, [...loopbackOnly, ...args], { cwd, env: { PORT: direct } });
  t.after(() => server.stop('SIGKILL'));
  await waitForPort(direct);
  const gateway = await startGateway(t, {
    listen: { port: 0, origins: [`http://127.0.0.1:${through}`] },
    upstreams: [{ name: label, url: `http://127.0.0.1:${direct}/mcp`, revision, tools: ['*'] }],
  });
  await addToken(t, through, gateway.url);
  const [before, after] = [await conform(direct, revision), await conform(through, revision)];
  const passed = (outcomes) =>
    [...outcomes.keys()].filter((name) => outcomes.get(name).length === 0);
  const lost = passed(before).filter((name) => !passed(after).includes(name));
  t.diagnostic(
    `of ${before.size}: ${passed(before).length} pass directly, ${passed(after).length} through the gateway`,
  );
  for (const name of lost)
    t.diagnostic(
      `${name}: ${after
        .get(name)
        ?.map((check) => check.errorMessage)
        .join('; ')}`,
    );
  assert.ok(passed(before).length > 0);
  assert.deepEqual(lost, EXCEPTIONS[label]);
}

test('conformance before server-everything', { skip }, (t) =>
  compare(t, 'everything', LEGACY, [everything(), 'streamableHttp']),
);

for (const revision of [LEGACY, MODERN]) {
  const options = { skip: skip || (!fixture && 'set ASSAY_CONFORMANCE_SERVER') };
  test(`conformance to ${revision} before the suite's own server`, options, (t) =>
    compare(t, 'fixture', revision, ['--import', 'tsx', 'everything-server.ts'], fixture),
  );
}
