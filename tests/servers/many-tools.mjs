// COUNT sound tools of two text parameters each.  Usage: many-tools.mjs COUNT
import { serveStdio, tool } from './lib/server.mjs';

const tools = Object.fromEntries(
  Array.from({ length: Number(process.argv[2]) }, (_, index) => [
    `tool_${index}`,
    tool(['path', 'query'], () => 'done', { description: `Looks up entry ${index} of the index.` }),
  ]),
);
serveStdio({ name: 'many-tools', eras: ['legacy'], tools });
