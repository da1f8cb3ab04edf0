/** `rowgate check --html` and `--junit`. */
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { prepareDestination } from './destination.ts';
import { checkPage } from './html/check-page.ts';
import { junit } from './junit.ts';
import type { Run } from './run.ts';

export interface RunFiles {
  readonly html?: string;
  readonly junit?: string;
}

/** Refuses a place that cannot be written, and gives the function that writes. */
export async function runWriter({ html, junit: xml }: RunFiles): Promise<(run: Run) => void> {
  if (html && xml && resolve(html) === resolve(xml)) throw new Error('give --html and --junit a file each');
  if (html !== undefined) await prepareDestination(html, '--html');
  if (xml !== undefined) await prepareDestination(xml, '--junit');
  return (run) => {
    if (html) writeFileSync(html, checkPage(run));
    if (xml) writeFileSync(xml, junit(run));
  };
}
