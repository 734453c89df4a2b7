// The direct client of the survey repeats a finding, but not in a tool that lacks its flaw.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assayReport, servers } from '../support/index.mjs';
import { recheck } from '../support/recheck.mjs';

const command = (group) => ['node', `${servers}/injection.mjs`, '{workspace}', group];
const flags = ['--mount', servers];

for (const [group, flawed, immune] of [
  ['paths', 'absolute', 'links'],
  ['paths', 'dangling', 'prefix'],
  ['commands', 'bare', 'single'],
]) {
  test(`the finding of ${flawed} is repeated there, and not in ${immune}`, async () => {
    const { confirmed } = await assayReport(['scan', '--tool', flawed, '--', ...command(group)]);
    const finding = confirmed.find(({ tool }) => tool === flawed);
    assert.equal(await recheck(finding, command(group), { flags }), 'repeated');

    finding.evidence.request.params.name = immune;
    assert.match(await recheck(finding, command(group), { flags }), /^not repeated: \{"jsonrpc"/);
  });
}
