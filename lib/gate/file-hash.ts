import { createHash } from 'node:crypto';
import { readBytes } from '../engine/read/bytes.ts';

/** The SHA-256 of a file's bytes as they are stored. */
export async function hashFile(path: string): Promise<string> {
  const sha256 = createHash('sha256');
  for await (const chunk of readBytes(path, undefined, Number.POSITIVE_INFINITY)) sha256.update(chunk);
  return sha256.digest('hex');
}
