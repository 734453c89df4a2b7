import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import test from 'node:test';
import { root, run, tempFolder } from '../support/index.mjs';

const missing = ['aarch64-linux-gnu-gcc', 'qemu-aarch64'].find(
  (name) => spawnSync(name, ['--version']).error,
);

test(
  'the agent builds for ARM64 and passes its tests there',
  { skip: missing && `no ${missing}` },
  async () => {
    const folder = tempFolder();
    const built = await run(path.join(root, 'scripts/build-arm64'), [folder]);
    assert.deepEqual([built.code, built.stderr], [0, '']);

    const env = { ASSAY_BIN: folder, ASSAY_EMULATOR: 'qemu-aarch64' };
    const tested = await run('node', [path.join(root, 'tests/e2e/agent.test.mjs')], { env });
    assert.equal(tested.code, 0, tested.output);
  },
);
