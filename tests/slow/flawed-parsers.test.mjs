// Each engine must find each flawed parser within a minute, from a seed that does not trigger it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { bin, readJson, root, run, tempFolder } from '../support/index.mjs';

const FLAWS = {
  dns_label: 'CWE-125',
  host_suffix: 'CWE-918',
  long_line: 'CWE-787',
  nul_in_name: 'CWE-158',
  path_prefix: 'CWE-22',
  short_option: 'CWE-88',
};
const env = { ASSAY_BIN: path.dirname(bin('mcp-assay')) };
const fuzz = (...args) => run(`${root}/scripts/fuzz`, args, { env });

for (const engine of ['libfuzzer', 'afl']) {
  test(`${engine} finds all six`, async (t) => {
    for (const name of Object.keys(FLAWS)) {
      const seeds = `${root}/fuzzers/flawed/seeds/${name}`;
      for (const seed of fs.readdirSync(seeds)) {
        const words = ['--engine', engine, '--reproduce', `${seeds}/${seed}`, `flawed/${name}`];
        assert.equal((await fuzz(...words)).code, 0, `${name} fails on its seed`);
      }
    }

    const folder = tempFolder();
    const options = ['--engine', engine, '--seconds', '60', '--stop-at-failure', '-o', folder];
    const result = await fuzz(...options, 'flawed');
    assert.equal(result.code, 1, result.output);
    const { findings, fuzzing } = readJson(`${folder}/findings.json`);
    for (const row of fuzzing)
      t.diagnostic(`${row.name}: ${row.seconds} s, ${row.executions} runs`);
    assert.deepEqual(
      Object.fromEntries(findings.map(({ tool, cwe }) => [path.basename(tool), cwe[0]])),
      FLAWS,
    );
  });
}
