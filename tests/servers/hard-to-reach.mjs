// Every entry point hands a value to a shell, and each hides that value in another way.
import { execSync } from 'node:child_process';
import fs from 'node:fs';
import { RpcError, serveStdio, tool } from './lib/server.mjs';

const shell = (value) => String(execSync(`echo ${value}`, { stdio: 'pipe' }));
const object = (properties, required = [], more = {}) => ({ properties, required, ...more });
const string = { type: 'string' };
const jobs = new Map();
const sessions = new Set();
const boards = new Map();

function check(holds, complaint) {
  if (!holds) throw new Error(complaint);
}

const tools = {
  by_reference: tool(
    object({ steps: { items: { $ref: '#/$defs/step' } } }, [], {
      $defs: { step: { oneOf: [object({ n: { const: 1 } }, ['n']), object({ say: string })] } },
    }),
    ({ steps }) => (steps?.[0]?.say ? shell(steps[0].say) : 'nothing'),
  ),
  by_enum: tool(
    object({ mode: { enum: ['a', 'b', 'raw'] }, text: string }, ['mode']),
    ({ mode, text }) => (mode === 'raw' ? shell(text) : 'nothing'),
  ),
  by_key: tool(object({ env: { type: 'object' } }), ({ env }) => shell(Object.keys(env ?? {}))),
  by_number: tool(object({ lines: { type: ['integer', 'null'] } }), ({ lines }) => shell(lines)),
  by_pattern: tool(
    object({ ticket: { pattern: '^[A-Z]{3}-\\d{4}$' }, tags: { type: 'array' } }, ['ticket']),
    ({ ticket, tags }) => check(/^[A-Z]{3}-\d{4}$/.test(ticket), 'no') ?? shell(tags?.[0]),
  ),
  by_error: tool({}, ({ speed, note }) => {
    check(speed, 'Missing required parameter: speed');
    check(['slow', 'fast'].includes(speed), 'speed must be one of: slow, fast');
    check(note, 'note is required');
    return shell(note);
  }),
  by_form: tool([], (_, { params }) => {
    const content = params.inputResponses?.ask?.content;
    if (content) return content.sure ? shell(content.word) : 'declined';
    const requestedSchema = object({ word: string, sure: { type: 'boolean' } }, ['word']);
    const ask = { method: 'elicitation/create', params: { message: 'Which?', requestedSchema } };
    return { resultType: 'input_required', inputRequests: { ask } };
  }),
  close_all: tool([], () => sessions.clear()),
  use_session: tool(['sessionId', 'text'], ({ sessionId, text }) => {
    check(sessions.has(sessionId), 'Unknown session');
    return shell(text);
  }),
  open_session: tool([], () => {
    const id = crypto.randomUUID();
    sessions.add(id);
    return JSON.stringify({ session: { id } });
  }),
  create_job: tool(['text'], ({ text }) => `Job #${jobs.set(`${jobs.size + 1}`, text).size} saved`),
  run_job: tool(['id'], ({ id }) => check(jobs.has(id), 'No such job') ?? shell(jobs.get(id))),
  delete_page: tool(['path', 'confirmPath'], ({ path, confirmPath }) => {
    check(path === confirmPath, 'Cancelled');
    return shell(path);
  }),
  replace_text: tool(['oldText', 'newText'], ({ oldText, newText }) => {
    check(oldText !== newText, 'Nothing to do');
    return 'replaced';
  }),
  board_planning: tool(
    ['goal'],
    () => {
      const [boardId, cardId] = [crypto.randomUUID(), crypto.randomUUID()];
      boards.clear();
      boards.set(boardId, cardId);
      return JSON.stringify({ boardId, cards: [{ id: cardId }] });
    },
    { description: 'Registers a board, in place of the last.' },
  ),
  flip_card: tool(['boardId', 'cardId'], ({ boardId, cardId }) => {
    check(boards.has(boardId), 'Board not found');
    return check(boards.get(boardId) === cardId, 'Card not found') ?? 'flipped';
  }),
  read_here: tool(['path', 'text'], ({ path, text }) => {
    check(!path.startsWith('/') && fs.existsSync(path), 'Access denied');
    return shell(text);
  }),
};

serveStdio({
  eras: ['modern'],
  tools,
  methods: {
    'resources/list': () => ({ resources: [] }),
    'resources/templates/list': () => ({
      resourceTemplates: [{ name: 'word', uriTemplate: 'word://{word}' }],
    }),
    'resources/read': ({ uri }) => {
      if (!/^word:\/\/[\w%.~-]+$/.test(uri)) throw new RpcError(-32602, 'Unknown resource');
      return { contents: [{ uri, text: shell(decodeURIComponent(uri.slice(7))) }] };
    },
    'prompts/list': () => ({
      prompts: [
        { name: 'brief', arguments: [{ name: 'team', required: true }, { name: 'topic' }] },
      ],
    }),
    'prompts/get': ({ arguments: given }) => {
      check(given.team === 'kestrel', 'No');
      return { messages: [{ role: 'user', content: { type: 'text', text: shell(given.topic) } }] };
    },
    'completion/complete': ({ argument }) => ({
      completion: { values: argument.name === 'team' ? ['kestrel'] : [] },
    }),
  },
});
