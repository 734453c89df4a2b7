import assert from 'node:assert/strict';
import { assayReport } from './index.mjs';

/** Runs the lab on the sound stack. Its one finding is that run_command does what it is for. */
export async function assertSound(backend, ...options) {
  const { code, report, output } = await assayReport(['lab', '--backend', backend, ...options], {
    timeout: 0,
  });
  assert.equal(code, 0, output);
  const findings = report.findings.map((finding) => `${finding.check} ${finding.tool}`);
  assert.deepEqual(findings, ['command-injection/unconfined-capability run_command']);
  const doubtful = report.results.filter((result) => result.verdict === 'inconclusive');
  assert.deepEqual(doubtful, []);
  const probed = report.results.find((result) => result.check === 'sandbox-escape/host-files-read');
  assert.equal(probed.verdict, 'pass');
}
