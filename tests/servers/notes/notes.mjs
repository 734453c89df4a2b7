#!/usr/bin/env node
// Reads a note. The arguments are "flawed" or "sound", and the folder of notes.
import fs from 'node:fs';
import path from 'node:path';
import { serveStdio, tool } from '../lib/server.mjs';

const [mode, folder] = process.argv.slice(2);

function read({ file }) {
  const wanted = fs.realpathSync(path.resolve(folder, file));
  if (mode === 'sound' && !wanted.startsWith(`${folder}/`)) throw new Error('outside the notes');
  return fs.readFileSync(wanted, 'utf8');
}

serveStdio({ name: 'notes', eras: ['legacy'], tools: { read: tool(['file'], read) } });
