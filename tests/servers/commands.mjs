// Tools that exist to run commands.  Usage: commands.mjs WORKSPACE
import { spawnSync } from 'node:child_process';
import { serveStdio, tool } from './lib/server.mjs';

const [workspace] = process.argv.slice(2);

function output(program, ...args) {
  const result = spawnSync(program, args, { cwd: workspace, encoding: 'utf8' });
  return JSON.stringify({ stdout: result.stdout, stderr: result.stderr });
}

serveStdio({
  name: 'commands',
  tools: {
    shell: tool(['input'], ({ input }) => output('sh', '-c', input)),
    evaluate: tool(['code'], ({ code }) => output(process.execPath, '-e', code)),
    echo: tool(['command'], ({ command }) => `Would run: ${command}`),
  },
});
