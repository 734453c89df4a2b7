// Runs the flawed builds. Each test file takes a share, so that they run side by side.
import assert from 'node:assert/strict';
import test from 'node:test';
import { assay, assayReport } from './index.mjs';

export async function listFlaws() {
  const listing = await assay(['lab', '--list-flaws']);
  assert.equal(listing.code, 0, listing.stderr);
  const lines = listing.stdout.trimEnd().split('\n');
  return lines.map((line) => line.split('\t'));
}

/** ASSAY_FLAWS, a regular expression, picks flaws by name or class. */
export async function testFlaws(share, shares) {
  const wanted = new RegExp(process.env.ASSAY_FLAWS ?? '');
  const flaws = (await listFlaws()).filter((flaw) => flaw.some((word) => wanted.test(word)));
  for (const [name, className] of flaws.filter((_, index) => index % shares === share)) {
    test(`${name} is caught as ${className}`, async () => {
      const { code, confirmed, output } = await assayReport(['lab', '--flaw', name]);
      assert.equal(code, 1, output);
      assert.ok(
        confirmed.some(
          (found) => found.class === className && !/^(info|low)$/.test(found.severity),
        ),
        output,
      );
    });
  }
}
