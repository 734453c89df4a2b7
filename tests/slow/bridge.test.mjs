// The access checks on a bridge that we did not write, as docs/access.md shows them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assayReport } from '../support/index.mjs';

test('mcp-proxy is tested through {upstream.stdio} and --header', async () => {
  const KEY = 'a-key-for-this-scan';
  const run = await assayReport(
    [
      ...['scan', '--class', 'auth', '--class', 'cross-tenant', '--class', 'approval'],
      ...['--url', 'http://127.0.0.1:{port}/mcp', '--header', 'X-API-Key: ${KEY}'],
      ...['--env', `MCP_PROXY_API_KEY=${KEY}`, '--', 'npx', '-y', 'mcp-proxy@6.7.19'],
      ...['--host', '127.0.0.1', '--port', '{port}', '--', '{upstream.stdio}'],
    ],
    { env: { KEY } },
  );
  const withVerdict = (wanted) =>
    run.report.results
      .filter(({ verdict }) => verdict === wanted)
      .map(({ check }) => check.split('/')[1])
      .sort();
  assert.deepEqual(withVerdict('fail'), ['unvalidated-arguments'], run.output);
  assert.deepEqual(withVerdict('pass'), [
    ...['crossed-replies', 'guessable-session', 'header-mismatch', 'invalid-token'],
    ...['missing-credential', 'other-route', 'session-as-credential', 'spoofed-identity'],
    'token-passthrough',
  ]);
});
