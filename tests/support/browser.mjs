// Opens a report in the machine's Chromium.
import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { npmInstall } from './index.mjs';

const chromium = spawnSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).stdout.trim();

/** A value for a test's `skip` option. */
export const withoutChromium = !chromium && 'chromium is not installed';

/** Calls `use` with the page, and with a list that gathers its errors and its requests. */
export async function withPage(file, use, contextOptions = {}) {
  const require = createRequire(`${npmInstall('playwright-core@1.64.1')}/`);
  const browser = await require('playwright-core').chromium.launch({ executablePath: chromium });
  try {
    const page = await browser.newPage(contextOptions);
    const url = pathToFileURL(file).href;
    const surprises = [];
    page.setDefaultTimeout(120_000);
    page.on('pageerror', (error) => surprises.push(error.message));
    page.on('console', (message) => surprises.push(message.text()));
    page.on('request', (request) => request.url() === url || surprises.push(request.url()));
    await page.goto(url);
    return await use(page, surprises);
  } finally {
    await browser.close();
  }
}
