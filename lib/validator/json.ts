/** JSON as the gate reads it: numbers keep their digits, and objects their repeated keys. */
import { limitsOf } from '../engine/limits.ts';

export type Json = null | boolean | string | JsonNumber | JsonObject | Json[];
export type Entry = readonly [name: string, value: Json];

export interface JsonNumber {
  readonly digits: string;
}

export interface JsonObject {
  readonly entries: readonly Entry[];
}

export const LIMITS = limitsOf();

/** A record that has no columns to judge. */
export class Unreadable extends Error {
  readonly rule: 'malformed' | 'tooLarge';

  constructor(rule: Unreadable['rule'], problem: string) {
    super(`The record ${problem}.`);
    this.rule = rule;
  }
}

export const isNumber = (json: Json): json is JsonNumber => typeof json === 'object' && !!json && 'digits' in json;

export const isObject = (json: Json): json is JsonObject =>
  typeof json === 'object' && !!json && !Array.isArray(json) && 'entries' in json;

function wellFormed(text: string): string {
  if (!text.isWellFormed()) throw new Unreadable('malformed', 'holds half a surrogate pair, which UTF-8 cannot');
  return text;
}

function within(depth: number): number {
  if (depth >= LIMITS.depth) throw new Unreadable('tooLarge', `is nested more than ${LIMITS.depth} levels deep`);
  return depth + 1;
}

/** What `JSON.stringify` would write, and a bigint as its digits. `depth` counts the containers around the value. */
export function fromValue(given: unknown, depth = 0): Json | undefined {
  const toJSON = typeof given === 'object' && (given as { toJSON?: unknown } | null)?.toJSON;
  const value: unknown = typeof toJSON === 'function' ? toJSON.call(given) : given;
  if (value === null || typeof value === 'boolean') return value;
  if (typeof value === 'string') return wellFormed(value);
  if (typeof value === 'number') return Number.isFinite(value) ? { digits: String(value) } : null;
  if (typeof value === 'bigint') return { digits: String(value) };
  if (typeof value !== 'object') return undefined;
  const inner = within(depth);
  if (Array.isArray(value)) return Array.from(value, (item) => fromValue(item, inner) ?? null);
  const entries: Entry[] = [];
  for (const [name, member] of Object.entries(value)) {
    const json = fromValue(member, inner);
    if (json !== undefined) entries.push([wellFormed(name), json]);
  }
  return { entries };
}

/** As at the start of a file, one byte order mark is passed over. */
export const withoutBom = (text: string): string => (text.startsWith('\ufeff') ? text.slice(1) : text);

const TOKEN = /"[^"]*"|[[\]{}]|[^\s,:[\]{}]+/g;

/** Leaves no quote inside a string. A pattern that stepped over escapes would take stack for each of them. */
const respelled = (text: string): string => text.replaceAll('\\\\', '\\u005c').replaceAll('\\"', '\\u0022');

/** `text` must be JSON, as `JSON.parse` has found. */
export function fromText(text: string): Json {
  const tokens = respelled(text).match(TOKEN) ?? [];
  let at = 0;
  const string = (token: string): string => wellFormed(token.includes('\\') ? JSON.parse(token) : token.slice(1, -1));
  const until = <Item>(closer: string, depth: number, read: (depth: number) => Item): Item[] => {
    const [items, inner] = [[] as Item[], within(depth)];
    while (tokens[at] !== closer) items.push(read(inner));
    at++;
    return items;
  };
  const entry = (depth: number): Entry => [string(tokens[at++] as string), value(depth)];
  const value = (depth: number): Json => {
    const token = tokens[at++] as string;
    if (token === '[') return until(']', depth, value);
    if (token === '{') return { entries: until('}', depth, entry) };
    if (token[0] === '"') return string(token);
    if (token === 'true' || token === 'false') return token === 'true';
    return token === 'null' ? null : { digits: token };
  };
  return value(0);
}

/** Minified. `sorted` puts members in the order of their names. */
export function toText(json: Json, sorted = false): string {
  if (isNumber(json)) return json.digits;
  if (Array.isArray(json)) return `[${json.map((item) => toText(item, sorted))}]`;
  if (!isObject(json)) return JSON.stringify(json);
  const members = json.entries.map(([name, value]) => `${JSON.stringify(name)}:${toText(value, sorted)}`);
  return `{${sorted ? members.sort() : members}}`;
}
