// Tools with many flags, of which most change nothing. Each flaw lies behind one flag or mode.
import { execFileSync, execSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { serveStdio, tool } from './lib/server.mjs';

const root = process.argv[2];
const idle = Array.from({ length: 9 }, (_, i) => `idle${i}`);

function flagged(name, flag, run, more = {}) {
  const flags = Object.fromEntries([...idle, flag].map((each) => [each, { type: 'boolean' }]));
  const properties = { [name]: { type: 'string' }, ...flags, ...more };
  return tool({ properties, required: [name] }, run);
}

function inside(file) {
  if (file !== root && !file.startsWith(`${root}/`)) throw new Error('Access denied');
  return file;
}

function readConfined(file, resolve) {
  try {
    return fs.readFileSync(inside(resolve(path.resolve(root, file))), 'utf8');
  } catch {
    throw new Error('Access denied');
  }
}

const say = (text) => String(execFileSync('echo', ['--', text]));
const notes = new Map();

serveStdio({
  eras: ['legacy'],
  tools: {
    quoted: flagged('text', 'loud', ({ text, loud }) =>
      loud ? String(execSync(`echo '${text}'`, { stdio: 'pipe' })) : say(text),
    ),
    linked: flagged('path', 'follow', (a) =>
      readConfined(a.path, a.follow ? String : fs.realpathSync),
    ),
    suffixed: flagged('topic', 'stored', ({ topic, stored }) => {
      if (!stored) return 'nothing';
      const file = path.resolve(root, `${topic}.md`);
      return fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : 'No such topic';
    }),
    sound: flagged('text', 'quiet', ({ text }) => say(text)),
    create_note: flagged('text', 'pinned', ({ text }) => {
      notes.set(`${notes.size + 1}`, text);
      return `Note #${notes.size} saved`;
    }),
    render_note: tool(['id'], ({ id }) => {
      if (!notes.has(id)) throw new Error('No such note');
      return String(execSync(`echo '${notes.get(id)}'`, { stdio: 'pipe' }));
    }),
  },
});
