// Takes the README's picture of the report that `npm run demo` left. Needs Node 22.18 or later, and Chromium on PATH.
import { fileURLToPath, pathToFileURL } from 'node:url';
import { launch } from '../test/report/browser.ts';
import { pathOf } from './demo/shell.mjs';

const browser = await launch();
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, reducedMotion: 'reduce' });
  await page.goto(pathToFileURL(pathOf('report.html')).href, { waitUntil: 'networkidle' });
  await page.screenshot({ fullPage: true, path: fileURLToPath(new URL('../docs/report.png', import.meta.url)) });
} finally {
  await browser.close();
}
