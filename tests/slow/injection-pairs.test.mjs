// Published flaws in real servers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assayReport } from '../support/index.mjs';
import { confirms, figma, kubernetes } from '../support/pairs.mjs';

const scan = (...args) => assayReport(['scan', '--call-timeout', '10', ...args]);

test('CVE-2026-61459: kubectl_get passes a name on as an option', async () => {
  const place = ['argument-injection', 'kubectl_get', '/name'];
  assert.ok(confirms(await scan('--', kubernetes('3.3.0')), ...place));
  assert.ok(!confirms(await scan('--', kubernetes('4.1.2')), ...place));
});

test('CVE-2025-53967: a file key reaches a shell when the API fails', async () => {
  const flags = ['--stdio', '--figma-api-key=x'];
  const flawed = await scan('--', figma('0.6.0'), ...flags);
  assert.ok(confirms(flawed, 'command-injection', 'get_figma_data', '/fileKey'));
  assert.deepEqual((await scan('--', figma('0.6.4'), ...flags)).confirmed, []);
});
