/** JSON documents in a store: those written once, and those changed by compare-and-swap. */
import type { Store } from './ports.ts';

/** Each lost swap is another writer's progress, so only a store that ignores its own tags gets this far. */
const MAX_SWAPS = 200;

interface Document {
  readonly format: 1;
}

/** A document as last seen. It has no tag while it is not stored. */
export interface Seen<T> {
  readonly key: string;
  readonly value: T;
  readonly tag?: string;
}

export async function readDocument<T extends Document>(store: Store, key: string): Promise<T | undefined> {
  const stored = await store.read(key);
  return stored && parse<T>(store, key, stored.text);
}

export async function see<T extends Document>(store: Store, key: string, ifAbsent: T): Promise<Seen<T>> {
  const stored = await store.read(key);
  return stored ? { key, value: parse<T>(store, key, stored.text), tag: stored.tag } : { key, value: ifAbsent };
}

/** False if the key was taken. */
export async function createDocument<T extends Document>(store: Store, key: string, value: T): Promise<boolean> {
  return (await store.swap(key, serialize(value))) !== undefined;
}

/** One attempt. Undefined if the document is no longer as it was seen. */
export async function replaceDocument<T extends Document>(
  store: Store,
  seen: Seen<T>,
  value: T,
): Promise<Seen<T> | undefined> {
  const tag = await store.swap(seen.key, serialize(value), seen.tag);
  return tag === undefined ? undefined : { key: seen.key, value, tag };
}

/** `change` may be handed its own result, after a write whose reply was lost, and must then leave it as it is. */
export async function update<T extends Document>(
  store: Store,
  from: Seen<T>,
  change: (value: T) => T | Promise<T>,
): Promise<Seen<T>> {
  const { key } = from;
  let seen = from;
  for (let swaps = 0; swaps < MAX_SWAPS; swaps++) {
    const value = await change(seen.value);
    const text = serialize(value);
    if (text === serialize(seen.value)) return seen;
    const tag = await store.swap(key, text, seen.tag);
    if (tag !== undefined) return { key, value, tag };
    seen = await see(store, key, from.value);
  }
  throw new Error(`${store.locate(key)} changed under each of ${MAX_SWAPS} attempts to write it`);
}

function serialize(value: Document): string {
  return `${JSON.stringify(value)}\n`;
}

function parse<T extends Document>(store: Store, key: string, text: string): T {
  let value: T | null;
  try {
    value = JSON.parse(text);
  } catch (cause) {
    throw new Error(`${store.locate(key)} is damaged; restore it from a backup or an earlier version`, { cause });
  }
  if (value?.format === 1) return value;
  throw new Error(`${store.locate(key)} is not in format 1, the one that this version of rowgate reads`);
}
