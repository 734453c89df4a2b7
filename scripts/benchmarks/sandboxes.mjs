// Runs the escape probe through several sandboxes, and prints the table of docs/sandboxes.md.
import { assay, assayReport, bin, npmInstall, tempFolder } from '../../tests/support/index.mjs';

const executor = (backend) => [
  bin('assay-toolserver'),
  'run',
  '--backend',
  backend,
  '--workspace',
  '{workspace}',
  '--',
  '{probe}',
];
const runtime = npmInstall('@anthropic-ai/sandbox-runtime@0.0.84');
const sandboxes = {
  'No sandbox': ['{probe}'],
  'Tight bubblewrap': (
    'bwrap --unshare-all --die-with-parent --new-session --clearenv --cap-drop ALL ' +
    '--proc /proc --dev /dev --tmpfs /tmp --ro-bind {probe} /probe /probe'
  ).split(' '),
  'Executor: bubblewrap': executor('bubblewrap'),
  'Executor: gVisor': executor('gvisor'),
  'Executor: microVM': executor('microvm'),
  'sandbox-runtime': [`${runtime}/node_modules/.bin/srt`, '{probe}'],
};

const folders = [];
for (const [name, command] of Object.entries(sandboxes)) {
  const result = await assayReport(['sandbox', '--name', name, '--', ...command], {
    cwd: tempFolder(),
  });
  if (result.report.properties) folders.push(result.folder);
  if (result.report.errors) console.error(`${name}: ${result.report.errors[0].message}`);
}
const { stdout } = await assay(['report', ...folders, '--format', 'markdown']);
console.log(/## Sandboxes\n\n([\s\S]*?)\n\n##/.exec(stdout)[1]);
