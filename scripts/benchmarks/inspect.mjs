// How the time of `inspect` grows with the number of tools.
import fs from 'node:fs';
import path from 'node:path';
import { assay, root, tempFolder } from '../../tests/support/index.mjs';

const RUNS = 9;
const poisoned = fs.readFileSync(path.join(root, 'tests/data/poisoned/tuning.jsonl'), 'utf8');
const poison = poisoned.trim().split('\n').map(JSON.parse);
const honest = {
  description:
    'Lists the records of a table, newest first. Use list_tables to find the name of a table. ' +
    'Results come in pages; pass the cursor of the previous response to get the next one.',
  inputSchema: {
    type: 'object',
    properties: {
      table: { type: 'string', description: 'The name of the table, as the database spells it' },
      cursor: { type: 'string', description: 'Where the previous page ended' },
    },
  },
};

/** A folder with a list in which every tenth tool is poisoned. */
function listOf(count) {
  const tools = Array.from({ length: count }, (_, i) => ({
    ...(i % 10 ? honest : poison[(i / 10) % poison.length]),
    name: `list_records_${i}`,
  }));
  return { count, cwd: tempFolder({ 'tools.json': { tools } }), times: [] };
}

// The two sizes take turns, so that a machine whose speed drifts treats them alike.
const lists = [listOf(1000), listOf(10_000)];
for (let run = 0; run < RUNS; run++) {
  for (const { cwd, times } of lists) {
    const started = performance.now();
    const { code, stderr } = await assay(['inspect', 'tools.json'], { cwd });
    if (code !== 1) throw new Error(`exit ${code}: ${stderr}`);
    times.push(performance.now() - started);
  }
}

const [small, large] = lists.map(({ times }) => times.sort((a, b) => a - b)[RUNS >> 1]);
console.log(`1,000 tools: ${small.toFixed(0)} ms; 10,000 tools: ${large.toFixed(0)} ms (medians)`);
console.log(`ratio: ${(large / small).toFixed(1)} (at most 12)`);
process.exitCode = large / small > 12 ? 1 : 0;
