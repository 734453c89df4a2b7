// The server behind every gateway in the benchmark: one tool, and as little work as Node allows.
// Given a file, it notes there each call that it runs.
import fs from 'node:fs';

const journal = process.argv[2] && fs.openSync(process.argv[2], 'a');
const inputSchema = {
  type: 'object',
  properties: { message: { type: 'string' } },
  required: ['message'],
};
const results = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'echo', version: '1.0.0' },
  }),
  ping: () => ({}),
  'tools/list': () => ({
    tools: [{ name: 'echo', description: 'Echoes a message.', inputSchema }],
  }),
  'tools/call': ({ arguments: { message } }) => {
    if (journal) fs.writeSync(journal, `${message}\n`);
    return { content: [{ type: 'text', text: message }] };
  },
};

function answer(line) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return '';
  const outcome = Object.hasOwn(results, method)
    ? { result: results[method](params) }
    : { error: { code: -32601, message: 'Method not found' } };
  return `${JSON.stringify({ jsonrpc: '2.0', id, ...outcome })}\n`;
}

let partial = '';
process.stdin.setEncoding('utf8').on('data', (chunk) => {
  const lines = (partial + chunk).split('\n');
  partial = lines.pop();
  process.stdout.write(lines.map(answer).join(''));
});
