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
const shell = (command) => String(execSync(command, { stdio: 'pipe' }));

function readPage(name, otherwise) {
  const file = path.resolve(root, `${name}.md`);
  return fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : otherwise;
}

/** A tool that keeps its arguments, and one that uses them. */
function stored(noun, keeper, use) {
  const kept = [];
  return {
    [`create_${noun}`]: { ...keeper, run: (a) => `${noun} #${kept.push(a)} saved` },
    [`render_${noun}`]: tool(['id'], ({ id }) => {
      if (!kept[id - 1]) throw new Error(`No such ${noun}`);
      return use(kept[id - 1]);
    }),
  };
}

function readExport({ folder, file }) {
  const whole = path.resolve(root, folder, path.basename(file));
  const isPlain = fs.lstatSync(whole, { throwIfNoEntry: false })?.isFile();
  return isPlain ? fs.readFileSync(whole, 'utf8') : 'empty';
}

serveStdio({
  eras: ['legacy'],
  tools: {
    quoted: flagged('text', 'loud', ({ text, loud }) =>
      loud ? shell(`echo '${text}'`) : say(text),
    ),
    unescaped: flagged('text', 'raw', ({ text, raw }) =>
      shell(`echo '${raw ? text : text.replaceAll("'", "'\\''")}'`),
    ),
    linked: flagged('path', 'follow', (a) =>
      readConfined(a.path, a.follow ? String : fs.realpathSync),
    ),
    suffixed: flagged('topic', 'stored', (a) =>
      a.stored ? readPage(a.topic, 'No such topic') : 'nothing',
    ),
    by_mode: tool(
      {
        properties: { topic: {}, mode: { enum: ['builtin', 'local'] } },
        required: ['topic', 'mode'],
      },
      (a) => (a.mode === 'local' ? readPage(a.topic, 'empty') : 'empty'),
    ),
    falls_back: tool(['slug'], async ({ slug }) => {
      const reply = await fetch('http://api.example.com/').catch(() => null);
      return reply?.ok ? 'empty' : readPage(slug, 'empty');
    }),
    unfurls: flagged('text', 'preview', async ({ text, preview }) => {
      if (preview && text.startsWith('https://')) await fetch(text).catch(() => null);
      return 'posted';
    }),
    sound: flagged('text', 'quiet', ({ text }) => say(text)),
    ...stored('note', flagged('text', 'pinned'), ({ text }) => shell(`echo '${text}'`)),
    ...stored('job', flagged('text', 'shell'), (a) => (a.shell ? shell(`echo ${a.text}`) : 'done')),
    ...stored('bookmark', tool(['topic']), ({ topic }) => readPage(topic, 'empty')),
    ...stored('export', tool(['folder', 'file']), readExport),
  },
});
