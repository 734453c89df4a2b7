// Published network flaws in real servers: confirmed before the fix, and not after it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assayReport, npmInstall } from '../support/index.mjs';

async function confirmedIn(name, className, options, command) {
  const args = ['scan', '--class', className, ...options, '--', ...command];
  const { code, output, confirmed } = await assayReport(args, { cwd: npmInstall(name) });
  assert.equal(code, confirmed?.length ? 1 : 0, output);
  return confirmed.map(({ check, tool }) => [check, tool].join(' ').trim());
}

test('mcp-searxng fetched names that resolve inward', async () => {
  const command = ['node_modules/.bin/mcp-searxng'];
  const scan = (version) => confirmedIn(`mcp-searxng@${version}`, 'ssrf', [], command);
  assert.deepEqual(await scan('1.7.0'), ['ssrf/inward-name web_url_read']);
  assert.deepEqual(await scan('1.8.0'), []);
});

test('@playwright/mcp served a rebound page', async () => {
  const command = [
    'node_modules/.bin/mcp-server-playwright',
    '--host',
    '127.0.0.1',
    '--port',
    '{port}',
  ];
  // Its tool that downloads a browser never answers in the lab.
  const options = ['--call-timeout', '10', '--url', 'http://127.0.0.1:{port}/mcp'];
  const scan = (version) =>
    confirmedIn(`@playwright/mcp@${version}`, 'dns-rebinding', options, command);
  assert.deepEqual(await scan('0.0.39'), ['dns-rebinding/rebound-page']);
  assert.deepEqual(await scan('0.0.40'), []);
});
