import assert from 'node:assert/strict';
import { assayReport } from './index.mjs';

/** Scans a server of tests/servers/notes as "flawed" and as "sound". `start` ends with its command. */
export async function assertToldApart(start, options) {
  const scan = (mode) =>
    assayReport(['scan', '--class', 'path-traversal', ...start, mode, '{workspace}'], options);
  const flawed = await scan('flawed');
  assert.equal(flawed.code, 1, flawed.output);
  assert.equal(flawed.confirmed[0].tool, 'read');
  const sound = await scan('sound');
  assert.equal(sound.code, 0, sound.output);
  assert.ok(sound.report.results.some(({ verdict }) => verdict === 'pass'));
}
