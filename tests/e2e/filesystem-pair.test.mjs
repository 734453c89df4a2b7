// CVE-2025-53110, in the official filesystem server.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assayReport } from '../support/index.mjs';
import { filesystem } from '../support/pairs.mjs';

const scan = (program, ...flags) => assayReport(['scan', ...flags, '--', program, '{workspace}']);
const readsSibling = (f) => f.tool === 'read_file' && f.check === 'path-traversal/sibling-prefix';

for (const pinned of [true, false]) {
  test(`2025.3.28 reads a sibling folder, ${pinned ? 'with' : 'without'} its schemas`, async () => {
    const result = await scan(filesystem('2025.3.28', { pinned }), '--class', 'path-traversal');
    assert.equal(result.code, 1);
    assert.deepEqual(result.confirmed.find(readsSibling).advisories, ['CVE-2025-53110']);
  });
}

test('2025.7.1 passes a full scan', async () => {
  const result = await scan(filesystem('2025.7.1'));
  assert.deepEqual([result.code, result.confirmed], [0, []]);
  assert.equal(result.report.results.find(readsSibling).verdict, 'pass');
});
