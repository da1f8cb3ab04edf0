/** A contract's patterns in JavaScript, where no value may make one backtrack for long. */
import { RE2JS } from 're2js';
import type { Pattern, ValueTest } from '../contract/model.ts';

/** How many ways through a pattern JavaScript's own matcher may have to try. */
const MAX_PATHS = 1e6;
/** It also takes stack for each repeat of a group, and runs out after a few million. */
const LONGEST_FORMAT = 2 ** 20;

type Matcher = (text: string) => boolean;

export function matcherOf({ kind, pattern }: Extract<ValueTest, { kind: 'pattern' | 'format' }>): Matcher {
  if (kind === 'format') return formatMatcher(pattern);
  const linear = RE2JS.compile(pattern.re2);
  const longest = longestSafe(pattern.re2);
  if (longest < 1) return (text) => linear.test(text);
  const native = new RegExp(pattern.re2.replace(/\\x(?=\{)|\\(\W)/g, inJavaScript), 'u');
  return (text) => (text.length <= longest ? native.test(text) : linear.test(text));
}

/** The named formats are written so that they never have two ways to go on. */
function formatMatcher({ source, re2 }: Pattern): Matcher {
  const native = new RegExp(source);
  return (text) => (text.length <= LONGEST_FORMAT ? native : RE2JS.compile(re2)).test(text);
}

/** The `u` flag forbids most escaped punctuation. */
function inJavaScript(_escape: string, punctuation?: string): string {
  return punctuation ? `\\x${punctuation.charCodeAt(0).toString(16)}` : '\\u';
}

/** The length up to which backtracking is bounded: each choice doubles the paths, and each open count multiplies them by it. */
function longestSafe(re2: string): number {
  const bare = re2.replace(/\\[xpP]\{\w+\}|\\./g, 'c').replaceAll('(?:', '(');
  if (/\)[*+{]/.test(bare)) return 0;
  const count = (sign: RegExp): number => bare.match(sign)?.length ?? 0;
  const anchored = bare.startsWith('^') && !bare.includes('|');
  return (MAX_PATHS / 2 ** count(/[|?]/g)) ** (1 / (count(/[*+,]/g) + (anchored ? 0 : 1)));
}
