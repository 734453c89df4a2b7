// Published flaws in real servers, and a hang, which only time can show.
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

test('a hang is traced to its message', async () => {
  const command = ['node', 'unruly.mjs', '{workspace}', 'hangs-on-batch'];
  const { confirmed } = await scan('--call-timeout', '3', '--class', 'parser', '--', ...command);
  assert.deepEqual(
    confirmed.map((f) => [f.check, f.evidence.request]),
    [['parser/batches', '[]']],
  );
});
