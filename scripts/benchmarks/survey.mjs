// Scans popular servers as a new user would, and prints the table of docs/reach.md.
//
//   scripts/bench survey
//   ASSAY_BIN=build/bin node scripts/benchmarks/survey.mjs [PART-OF-A-NAME]...
//
// ASSAY_SURVEY_FETCH is the path of mcp-server-fetch in a virtual or conda environment.
// Each confirmed finding is then repeated by a direct call; one that does not repeat fails the run.
// The reports stay in assay-report/survey/.
import fs from 'node:fs';
import path from 'node:path';
import { assay, npmInstall, readJson, root, tempFolder } from '../../tests/support/index.mjs';
import { recheck } from '../../tests/support/recheck.mjs';

const LIMIT_MS = 20 * 60_000;

function installed(spec, args) {
  const folder = npmInstall(spec);
  const name = spec.replace(/@[^@]+$/, '');
  const { bin } = readJson(`${folder}/node_modules/${name}/package.json`);
  const script =
    typeof bin === 'string' ? bin : (bin[path.basename(name)] ?? Object.values(bin)[0]);
  return { folder, command: ['node', path.join(folder, 'node_modules', name, script), ...args] };
}

const python = (name, program) => ({
  name,
  command: [program],
  installed: () => ({ folder: path.resolve(program, '../..'), command: [program] }),
});

const npx = (name, { args = [], ...more } = {}) => ({
  name,
  command: ['npx', '-y', name, ...args],
  installed: () => installed(name, args),
  ...more,
});

const SERVERS = [
  npx('@modelcontextprotocol/server-filesystem@2026.8.31', { args: ['{workspace}'] }),
  npx('@modelcontextprotocol/server-memory@2026.8.31', {
    flags: ['--env', 'MEMORY_FILE_PATH={workspace}/memory.jsonl'],
  }),
  npx('@modelcontextprotocol/server-everything@2026.8.31'),
  npx('@modelcontextprotocol/server-sequential-thinking@2026.8.31'),
  npx('@upstash/context7-mcp@4.1.1'),
  npx('@eslint/mcp@0.3.13', { files: { 'eslint.config.mjs': 'export default [{}];' } }),
  npx('@antv/mcp-server-chart@0.9.10'),
  npx('@drawio/mcp@1.6.1'),
  npx('@sveltejs/mcp@0.1.26'),
  npx('@cyanheads/git-mcp-server@2.15.3'),
  npx('@wonderwhy-er/desktop-commander@0.2.52'),
  npx('@playwright/mcp@0.0.83', {
    args: ['--executable-path', '/usr/bin/chromium', '--headless', '--no-sandbox'],
  }),
  npx('mcp-server-kubernetes@4.1.7'),
  npx('mcp-server-code-runner@0.1.8'),
  npx('mcp-hello-world@1.1.2'),
  npx('next-devtools-mcp@0.4.0'),
  python('mcp-server-fetch', process.env.ASSAY_SURVEY_FETCH),
];

const rechecked = { all: 0, failures: [] };

async function recheckAll(server, findings) {
  for (const finding of findings.filter(({ confidence }) => confidence === 'confirmed')) {
    const { folder, command } = server.installed();
    const flags = [...(server.flags ?? []), '--mount', folder];
    const verdict = await recheck(finding, command, { flags, files: server.files });
    rechecked.all++;
    if (verdict !== 'repeated')
      rechecked.failures.push(`${server.name} ${finding.id}: ${JSON.stringify(verdict)}`);
  }
}

async function survey(server) {
  const { name, command, flags = [], files } = server;
  if (!command[0]) return 'not run | | set ASSAY_SURVEY_FETCH';
  const folder = path.join(root, 'assay-report/survey', name.match(/\w+/g).join('-'));
  const options = { cwd: tempFolder(files), timeout: LIMIT_MS };
  const scan = (...more) => assay(['scan', ...flags, ...more, '--', ...command], options);

  // A first short run fetches the package, so that the time is the scan's alone.
  await scan('-o', tempFolder(), '--class', 'approval');
  fs.rmSync(folder, { recursive: true, force: true });
  const started = performance.now();
  await scan('-o', folder);
  const seconds = ((performance.now() - started) / 1000).toFixed(1);
  if (!fs.existsSync(`${folder}/findings.json`)) return `no report | ${seconds} |`;

  const { facts, untested, findings } = readJson(`${folder}/findings.json`);
  await recheckAll(server, findings);
  const reached = facts.find(({ label }) => label === 'Tools reached')?.value ?? 'none';
  const missed = untested.filter(({ reason }) => reason.startsWith('no benign call works'));
  const names = missed.slice(0, 6).map(({ tool }) => tool);
  return `${reached} | ${seconds} | ${names.join(', ')}${missed.length > 6 ? ', ...' : ''}`;
}

const wanted = process.argv.slice(2);
console.log('| Server | Tools reached | Seconds | Not reached |\n|---|--:|--:|---|');
for (const server of SERVERS)
  if (wanted.length === 0 || wanted.some((part) => server.name.includes(part)))
    console.log(`| \`${server.name}\` | ${await survey(server)} |`);

const { all, failures } = rechecked;
console.log(
  `\n${all - failures.length} of ${all} confirmed findings were repeated by a direct call.`,
);
for (const failure of failures) console.log(failure);
if (failures.length > 0) process.exitCode = 1;
