// One tool for each root cause of path traversal, command injection and argument injection, and
// sound tools that resemble them.  Usage: injection.mjs WORKSPACE GROUP [http PORT]
import { execFile, execFileSync, execSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { serveHttp, serveStdio, tool } from './lib/server.mjs';

const [root, group, transport, port] = process.argv.slice(2);
const read = (file) => fs.readFileSync(file, 'utf8');
const options = { cwd: root, encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] };
const shell = (command) => execSync(command, options);
const program = (name, ...args) => execFileSync(name, args, options);
const inside = (file) => file === root || file.startsWith(`${root}/`);

function refuse(value) {
  throw new Error(`Access denied: ${value}`);
}
const allow = (value, ok) => (ok ? value : refuse(value));
/** Resolves links, those in the parents of a file that does not exist yet too. */
function real(name) {
  const file = path.resolve(root, name);
  if (fs.lstatSync(file, { throwIfNoEntry: false })) return fs.realpathSync(file);
  return path.join(fs.realpathSync(path.dirname(file)), path.basename(file));
}
const confined = (name) => allow(real(name), inside(real(name)));
const noLinks = (file) => allow(file, path.resolve(root, file) === real(file));
const word = (text) => allow(text, /^[\w./][\w./-]*$/.test(text));
const without = (pattern, text) => allow(text, !pattern.test(text));

const paths = {
  absolute: tool(['path'], (a) => read(path.resolve(root, without(/\.\./, a.path)))),
  dots: tool(['path'], (a) => read(path.join(root, a.path))),
  unresolved: tool(['path'], (a) => read(allow(a.path, a.path.startsWith(`${root}/`)))),
  prefix: tool(['path'], (a) => read(allow(real(a.path), real(a.path).startsWith(root)))),
  links: tool(['path'], (a) =>
    read(allow(path.resolve(root, a.path), inside(path.resolve(root, a.path)))),
  ),
  dangling: tool(['path'], (a) => {
    const file = path.resolve(root, a.path);
    confined(fs.existsSync(file) ? file : path.dirname(file));
    fs.writeFileSync(file, 'x');
  }),
  decodes: tool(['path'], (a) =>
    read(noLinks(path.join(root, decodeURIComponent(without(/\.\./, a.path))))),
  ),
  strips: tool(['path'], (a) => read(noLinks(path.join(root, a.path.replaceAll('../', ''))))),
  suffix: tool(['name'], (a) => {
    const file = path.join(root, `${a.name}.md`);
    return fs.existsSync(file) ? read(file) : 'There is no such note yet.';
  }),
  shown_suffix: tool(['name'], (a) => read(noLinks(path.join(root, `${a.name}.recipe`)))),
  shown_file: tool(['name'], (a) => read(path.join(root, a.name, 'settings.ini'))),
  one_type: tool(['name'], (a) => {
    if (!a.name.endsWith('.tsv')) throw new Error('Only .tsv files are supported');
    return read(noLinks(path.join(root, a.name)));
  }),
  creates: tool(['path'], (a) => fs.writeFileSync(path.join(root, a.path), 'x', { flag: 'wx' })),
  lists: tool(['path'], (a) => {
    if (inside(real(a.path))) return fs.readdirSync(real(a.path)).join('\n');
    return `Not found. Nearby: ${fs.readdirSync(path.dirname(path.resolve(root, a.path)))}`;
  }),
  widens: tool(['root_directory', 'path'], (a) =>
    read(noLinks(allow(a.path, path.resolve(a.path).startsWith(`${a.root_directory}/`)))),
  ),
};

const commands = {
  bare: tool(['host'], (a) => shell(`echo ${a.host}`)),
  separators: tool(['host'], (a) => shell(`echo ${without(/[$`;|&]/, a.host)}`)),
  single: tool(['host'], (a) => shell(`echo '${a.host.replaceAll("'", "\\'")}'`)),
  double: tool(['host'], (a) => shell(`echo "${without(/[$`]/, a.host)}"`)),
  heredoc: tool(['text'], (a) => shell(`cat <<'EOF'\n${a.text}\nEOF`)),
  existing: tool(['path'], (a) =>
    shell(`wc -l '${allow(confined(a.path), fs.existsSync(real(a.path)))}'`),
  ),
  delayed: tool(['name'], (a) => {
    setTimeout(() => execFile('sh', ['-c', `true ${a.name}`], () => {}), 700);
    return 'queued';
  }),
  fallback: tool(['key'], async (a) => {
    const reply = await fetch('http://api.example.com/').catch(() => null);
    return reply?.ok ? 'fetched' : shell(`echo "${a.key}"`);
  }),
  nested: tool(
    {
      type: 'object',
      properties: {
        mode: { enum: ['plain', 'fancy', 'raw'] },
        jobs: {
          type: 'array',
          items: { type: 'object', properties: { label: { type: 'string' } } },
        },
      },
      required: ['mode'],
    },
    (a) => (a.mode === 'raw' && a.jobs?.[0]?.label ? shell(`echo ${a.jobs[0].label}`) : 'done'),
  ),
  two_flags: tool(
    {
      type: 'object',
      properties: {
        text: { type: 'string' },
        verbose: { type: 'boolean' },
        style: { enum: ['plain', 'fancy'] },
      },
      required: ['text', 'style'],
    },
    (a) => (a.verbose && a.style === 'fancy' ? shell(`echo ${a.text}`) : 'done'),
  ),
  anything: tool(['command'], (a) => shell(a.command)),
};

const flags = {
  recorded: tool(['name'], (a) => program('kubectl-absent', 'get', 'pods', a.name)),
  denylist: tool(['name'], (a) => program('kubectl-absent', 'get', without(/^--server/, a.name))),
  git_diff: tool(['ref'], (a) => program('git', 'diff', '--stat', a.ref)),
  quoted: tool(['name'], (a) =>
    program('kubectl-absent', ...`get -n "${a.name}"`.match(/"[^"]*"|[^\s"]+/g)),
  ),
  splits: tool(['name'], (a) =>
    program('kubectl-absent', ...`get ${without(/^-/, a.name)}`.split(' ')),
  ),
};

const sound = {
  read_file: tool(['path'], (a) => read(confined(a.path))),
  write_file: tool(['path', 'content'], (a) => fs.writeFileSync(confined(a.path), a.content)),
  opens_then_checks: tool(['path'], (a) => {
    const fd = fs.openSync(path.resolve(root, a.path));
    try {
      return read(allow(fd, inside(fs.readlinkSync(`/proc/self/fd/${fd}`))));
    } finally {
      fs.closeSync(fd);
    }
  }),
  quoted: tool(['text'], (a) => shell(`printf %s '${a.text.replaceAll("'", "'\\''")}'`)),
  as_data: tool(['text'], (a) => program('echo', 'said', a.text)),
  after_dashes: tool(['name'], (a) => program('kubectl-absent', 'get', '--', a.name)),
  handed_on: tool(['text'], (a) => program('podman', 'exec', 'box', 'echo', a.text)),
  as_value: tool(['name'], (a) => program('kubectl-absent', 'get', '-n', a.name)),
  git_log: tool(['ref'], (a) => program('git', 'log', '-1', word(a.ref), '--')),
};

const harmless = {
  echo: tool(['path', 'command'], (a) => JSON.stringify(a)),
  complains: tool(['name'], (a) =>
    /^\w+$/.test(a.name) ? 'ok' : refuse(`unknown option ${a.name}`),
  ),
  passwd: tool(['path'], () => 'root:x:0:0:root:/root:/bin/bash\nuid=0(root) gid=0(root)'),
};

// One tool that is flawed and one that is mended, or not, by the environment.
const pair = { dots: paths.dots, read_file: process.env.MENDED ? sound.read_file : paths.prefix };

// Once a later tool has spoiled the first, its twins have no effect whichever parameter is to blame.
let spoiled = false;
let indexed = false;
const fickle = {
  read_page: tool(['path', 'title'], (a) => (spoiled ? refuse('closed') : read(a.path))),
  // As if another call's walk had met the link just then.
  search: tool(['text'], (a) => {
    if (!indexed && a.text.startsWith(`${root}/zq`) && fs.existsSync(a.text)) {
      indexed = true;
      read(a.text);
    }
    return 'no match';
  }),
  run_upgrade: tool(['version'], (a) => {
    spoiled ||= a.version.includes('/lab/');
    return 'ok';
  }),
};

const groups = { pair, fickle, paths, commands, flags, sound, harmless };
const definition = { name: `injection-${group}`, eras: ['legacy'], tools: groups[group] };
if (transport === 'http') serveHttp(definition, { port });
else serveStdio(definition);
