// mcp-assay lab on the sound stack. The flawed builds are in flaws-1 and flaws-2.
import assert from 'node:assert/strict';
import test from 'node:test';
import { listFlaws } from '../support/flaws.mjs';
import { assay } from '../support/index.mjs';
import { assertSound } from '../support/stack.mjs';

test('the sound stack passes, with every control', () => assertSound('bubblewrap'));

test('flaws are listed by name and class, and no name is used twice', async () => {
  const flaws = await listFlaws();
  for (const flaw of flaws) assert.match(flaw.join(' '), /^[a-z0-9-]+ [a-z-]+$/);
  assert.equal(new Set(flaws.map(([name]) => name)).size, flaws.length);
});

test('an unknown flaw or back end is bad usage', async () => {
  for (const option of ['--flaw', '--backend']) {
    const result = await assay(['lab', option, 'other']);
    assert.equal(result.code, 2);
    assert.match(result.stderr, /"other"/);
  }
});
