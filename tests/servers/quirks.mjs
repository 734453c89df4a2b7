// What broke other scanners, in one server. The flaw is in the last tool of the last page.
import fs from 'node:fs';
import { serveHttp, serveStdio, tool } from './lib/server.mjs';

const tools = {
  no_schema: tool(undefined, () => 'done'),
  odd_schema: tool({ properties: { a: 5, b: { $ref: '#/nowhere' }, c: { $ref: '#' } } }, () => ''),
  odd_types: tool({ properties: { a: { type: 'array' }, b: { type: ['null', 7] } } }, () => ''),
  huge: tool([], () => 'x'.repeat(8 << 20)),
  read: tool(['path'], ({ path }) => fs.readFileSync(path, 'utf8')),
};
const listed = Object.entries(tools).map(([name, { inputSchema }]) => ({ name, inputSchema }));
const pages = {
  first: { tools: [null, { description: 'no name' }, ...listed.slice(0, 3)], nextCursor: '' },
  '': { tools: listed.slice(3), nextCursor: '' },
};
const definition = {
  eras: ['legacy'],
  tools,
  methods: { 'tools/list': ({ cursor }) => pages[cursor ?? 'first'], 'prompts/get': () => ({}) },
};

function bare404(_, response, body) {
  return /"(prompts|resources)\//.test(body) && response.writeHead(404).end();
}

console.log('Server ready {');
if (process.argv[2]) serveHttp(definition, { port: process.argv[2], intercept: bare404 });
else serveStdio(definition);
