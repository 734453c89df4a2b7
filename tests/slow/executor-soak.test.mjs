import test from 'node:test';
import { soak } from '../support/soak.mjs';
import { withoutBackend } from '../support/toolserver.mjs';

for (const run of [
  { backend: 'bubblewrap', calls: 1000, spreadMs: 20 },
  { backend: 'gvisor', calls: 100, spreadMs: 400 },
  { backend: 'microvm', calls: 20, spreadMs: 4000 },
]) {
  const name = `${run.backend}: nothing is left after ${run.calls} calls with kills`;
  test(name, { skip: withoutBackend(run.backend) }, () => soak(run));
}
