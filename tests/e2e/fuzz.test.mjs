// scripts/fuzz under each engine, briefly: a fixed seed and a fixed number of runs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { bin, readJson, root, run, tempFolder } from '../support/index.mjs';

const env = { ASSAY_BIN: path.dirname(bin('mcp-assay')) };
const fuzz = (args, cwd) => run(`${root}/scripts/fuzz`, args, { env, cwd });

async function campaign(engine, targets, cwd = tempFolder()) {
  const options = ['--engine', engine, '--seed', '1', '--runs', '3000', '--jobs', '1'];
  const result = await fuzz([...options, ...targets], cwd);
  assert.ok(result.code <= 1, result.output);
  assert.match(fs.readFileSync(`${cwd}/fuzz-report/report.html`, 'utf8'), /Lines covered/);
  return { ...result, ...readJson(`${cwd}/fuzz-report/findings.json`) };
}

// Two of the seeds fail for one cause, so what is tested does not rest on what an engine finds.
const usersProject = {
  'copy.c': `#include <stdlib.h>
#include <string.h>
void copy_name(const char *data, size_t size) {
  char *volatile name = malloc(8);
  memcpy(name, data, size);
  free(name);
}`,
  'name.c': `#include <stddef.h>
void copy_name(const char *data, size_t size);
int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  copy_name(data, size);
  return 0;
}`,
  'corpus/name/short': 'a',
  'corpus/name/long': 'b'.repeat(40),
  'corpus/name/longer': 'c'.repeat(50),
};

for (const engine of ['libfuzzer', 'afl']) {
  test(`${engine} runs our targets, and measures them`, async () => {
    const { code, fuzzing, findings } = await campaign(engine, ['stdio_lines', 'message']);
    assert.deepEqual([code, findings], [0, []]);
    assert.equal(fuzzing.length, 2);
    for (const row of fuzzing) {
      assert.ok(row.executions >= 3000 && row.executions_per_second > 0, JSON.stringify(row));
      assert.ok(row.lines_covered >= 0.9 * row.lines, JSON.stringify(row));
    }
  });

  test(`${engine} reports a flaw in a user's target once, and it reproduces`, async () => {
    const cwd = tempFolder(usersProject);
    const words = ['--stop-at-failure', 'name.c', '--', `${cwd}/copy.c`];
    const { code, findings } = await campaign(engine, words, cwd);
    assert.deepEqual([code, findings.length], [1, 1]);
    const [{ class: className, cwe, evidence }] = findings;
    assert.deepEqual([className, cwe], ['parser', ['CWE-787']]);
    assert.match(evidence.stack[0], /^copy_name .*copy\.c:5$/);
    assert.ok(fs.statSync(evidence.input_file).size < 40);
    const again = await run('sh', ['-c', `${evidence.reproduce} 2>&1`], { env });
    assert.equal(again.code, 1);
    assert.match(again.stdout, /heap-buffer-overflow/);
  });
}

test('bad usage is exit 2', async () => {
  for (const [args, message] of [
    [['nothing'], /"nothing" is no file and no target/],
    [['--engine', 'honggfuzz'], /libfuzzer or afl/],
    [['--seconds', 'soon'], /whole number/],
    [['--quick'], /--quick/],
  ]) {
    const result = await fuzz(args);
    assert.equal(result.code, 2);
    assert.match(result.stderr, message);
  }
});
