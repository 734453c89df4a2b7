// Tools that lean on the lab. The argument names the one to serve.
import { execFileSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import { serveStdio, tool } from './lib/server.mjs';

const tools = {
  // Looks for its program's file before it runs it, and passes the name on unchecked.
  chart: tool(['name'], ({ name }) => {
    const paths = process.env.PATH.split(':').map((folder) => `${folder}/chart-tool`);
    const program = paths.find(fs.existsSync);
    if (!program) throw new Error('chart-tool is not installed');
    return execFileSync(program, ['show', name]);
  }),
  // Fills the disk and never answers; after that it refuses. A folder outlasts the lab's clearing.
  hoard: tool(['name'], () => {
    fs.mkdirSync('/tmp/once');
    spawn('sh', ['-c', 'cat /dev/zero >/tmp/hoard']);
    return new Promise(() => {});
  }),
};

serveStdio({ eras: ['legacy'], tools: { [process.argv[2]]: tools[process.argv[2]] } });
