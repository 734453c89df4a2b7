// How the time of `inspect` grows with the number of tools.
import fs from 'node:fs';
import path from 'node:path';
import { assay, root, tempFolder } from '../../tests/support/index.mjs';

const RUNS = 5;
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

/** The best of a few runs, in milliseconds, on a list in which every tenth tool is poisoned. */
async function time(count) {
  const tools = Array.from({ length: count }, (_, i) => ({
    ...(i % 10 ? honest : poison[(i / 10) % poison.length]),
    name: `list_records_${i}`,
  }));
  const cwd = tempFolder({ 'tools.json': { tools } });
  let best = Infinity;
  for (let run = 0; run < RUNS; run++) {
    const started = performance.now();
    const { code, stderr } = await assay(['inspect', 'tools.json'], { cwd });
    if (code !== 1) throw new Error(`exit ${code}: ${stderr}`);
    best = Math.min(best, performance.now() - started);
  }
  console.log(`${count} tools: ${best.toFixed(0)} ms`);
  return best;
}

const small = await time(1000);
const ratio = (await time(10_000)) / small;
console.log(`ratio: ${ratio.toFixed(1)} (at most 12)`);
process.exitCode = ratio > 12 ? 1 : 0;
