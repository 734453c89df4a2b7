// The protocol's own packages, and the real servers that the gateway is tried before.
import path from 'node:path';
import { bin, npmInstall, tempFolder } from './index.mjs';

export const officialPackages = () =>
  npmInstall(
    '@modelcontextprotocol/sdk@1.32.3',
    '@modelcontextprotocol/client@2.6.0',
    '@modelcontextprotocol/server-everything@2026.8.31',
  );

export const everything = () =>
  path.join(officialPackages(), 'node_modules/.bin/mcp-server-everything');

export const realUpstreams = () => [
  { name: 'everything', command: [process.execPath, everything(), 'stdio'], tools: ['*'] },
  {
    name: 'toolserver',
    command: [bin('assay-toolserver'), '--workspace', tempFolder({ 'note.txt': 'a note' })],
    tools: ['*'],
  },
];

/** A call that works, for each of those. */
export const CALLS = {
  everything: { name: 'echo', args: { message: 'hi' }, expected: /Echo: hi/ },
  toolserver: { name: 'read_file', args: { path: 'note.txt' }, expected: /a note/ },
};
