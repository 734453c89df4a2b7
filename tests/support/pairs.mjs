// Published servers, before and after a fix.
import path from 'node:path';
import { npmInstall } from './index.mjs';

const FILESYSTEM = '@modelcontextprotocol/server-filesystem';
const program = (name, ...packages) =>
  path.join(npmInstall(...packages), 'node_modules/.bin', name);

/** Without the pin, the server lists its tools with empty schemas. */
export const filesystem = (version, { pinned = true } = {}) =>
  program('mcp-server-filesystem', `${FILESYSTEM}@${version}`, ...(pinned ? ['zod@3.25.76'] : []));
export const kubernetes = (version) =>
  program('mcp-server-kubernetes', `mcp-server-kubernetes@${version}`);
export const figma = (version) => program('figma-developer-mcp', `figma-developer-mcp@${version}`);

/** Whether a scan confirmed a finding of a class in this tool and parameter. */
export const confirms = ({ confirmed }, name, tool, parameter) =>
  confirmed.some((f) => f.class === name && f.tool === tool && f.parameter === parameter);
