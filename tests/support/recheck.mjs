// A second opinion on a finding, from a client that shares no code with the harness.
import fs from 'node:fs';
import { assay, root, tempFolder } from './index.mjs';

/** Resolves to 'repeated', or to why not. `flags` must mount what the stdio `command` needs. */
export async function recheck(finding, command, { flags = [], files } = {}) {
  const cwd = tempFolder({
    ...files,
    'finding.json': finding,
    'direct-call.mjs': fs.readFileSync(`${root}/tests/support/direct-call.mjs`),
  });
  const lab = ['scan', '-o', tempFolder(), '--start-timeout', '300', ...flags];
  const client = ['node', 'direct-call.mjs', 'finding.json', ...command];
  const { output } = await assay([...lab, '--', ...client], { cwd });
  return /^ *verdict: (.*)/m.exec(output)?.[1] ?? `not repeated: ${output}`;
}
