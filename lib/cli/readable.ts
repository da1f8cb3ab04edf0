/** Files that a command line names. */
import { isUtf8 } from 'node:buffer';
import { accessSync, constants, createReadStream, statSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';

export const MAX_CONTRACT_MIB = 1;

/** Asked of every file first, so that a typo in the last name does not leave a run half done. */
export function requireReadable(file: string): void {
  if (file.startsWith('s3://')) throw new Error(`${file} is not on this machine; fetch it first, as with aws s3 cp`);
  const stats = statSync(file);
  if (stats.isDirectory()) throw new Error(`${file} is a folder; name the files in it`);
  if (!stats.isFile()) throw new Error(`${file} is not a regular file; save its content to one first`);
  accessSync(file, constants.R_OK);
}

/** Stops at the limit, so that data given in a contract's place is not read into memory. */
export async function readText(file: string, maxMiB: number): Promise<{ text?: string; fault?: string }> {
  if (statSync(file).isDirectory()) throw new Error(`${file} is a folder; give one file`);
  const bytes = await buffer(createReadStream(file, { end: maxMiB * 2 ** 20 }));
  if (bytes.length > maxMiB * 2 ** 20) return { fault: `is over ${maxMiB} MiB` };
  return isUtf8(bytes) ? { text: bytes.toString() } : { fault: 'is not UTF-8' };
}
