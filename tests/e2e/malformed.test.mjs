// The parser class against live servers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assayReport } from '../support/index.mjs';

const http = ['--url', 'http://127.0.0.1:{port}/mcp'];
const scan = (flags, ...command) =>
  assayReport(['scan', '--class', 'parser', ...flags, '--', 'node', ...command, '{port}']);
const unruly = (mode, flags = []) => scan(flags, 'unruly.mjs', '{workspace}', mode);
const checks = ({ confirmed }) => confirmed.map((finding) => finding.check);

test('a crash is traced to its message', async () => {
  const result = await unruly('crashes-on-null');
  assert.deepEqual(checks(result), ['parser/syntax']);
  assert.equal(result.confirmed[0].evidence.request, 'null');
  assert.match(result.confirmed[0].evidence.effect, /crashed .* again on a fresh start/);
});

test('a pause on a timer that cannot be seen is no hang', async () => {
  const { report, code } = await scan([], 'pauses.mjs');
  assert.deepEqual([code, report.findings], [0, []]);
  assert.equal(report.results.find((each) => each.check === 'parser/batches').verdict, 'pass');
});

test('a badly framed request that ends an HTTP server fails the scan', async () => {
  const result = await unruly('crashes-on-url', http);
  assert.deepEqual([result.code, checks(result)], [1, ['parser/http-framing']]);
});

test('accepting odd input is no finding, unless a limit was promised', async () => {
  const lenient = ['injection.mjs', '{workspace}', 'harmless', 'http'];
  const result = await scan(http, ...lenient);
  assert.deepEqual([result.code, result.report.findings], [0, []]);
  const limited = await scan([...http, '--message-limit', '65536'], ...lenient);
  assert.deepEqual(checks(limited), ['parser/size-limit']);
});
