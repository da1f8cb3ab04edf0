import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

export const executablePath = ['chromium', 'chromium-browser', 'google-chrome']
  .flatMap((name) => (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name)))
  .find(existsSync);

/** No name resolves, so that neither a page under test nor the browser itself reaches any host. */
export function launch() {
  if (!executablePath) throw new Error('Chromium is not on PATH; install it, as with apt-get install chromium');
  return chromium.launch({ executablePath, args: ['--host-resolver-rules=MAP * ~NOTFOUND'] });
}
