/** An author's word that a change whose effect cannot be told is safe. */
import type { Waiver } from '../model.ts';
import { closest } from '../names.ts';
import { type Change, changeId, HARMLESS } from './change.ts';

export function withWaivers(changes: readonly Change[], waivers: readonly Waiver[]): Change[] {
  return changes.map((change) => {
    const waived = change.uncertain && waivers.find((waiver) => waiver.change === changeId(change))?.reason;
    return waived ? { ...change, ...HARMLESS, waived } : change;
  });
}

/** Sentences for a refusal: what a waiver could do for its `causes`, and why those that were given did nothing. */
export function waiverAdvice(causes: readonly Change[], all: readonly Change[], waivers: readonly Waiver[]): string[] {
  const open = causes.filter(({ uncertain, waived }) => uncertain && !waived).map(changeId);
  const idle = waivers.flatMap(({ change: id }) => {
    const named = all.filter((change) => changeId(change) === id);
    if (named.some(({ waived }) => waived)) return [];
    const waiver = `The waiver ${JSON.stringify(id)}`;
    if (named.length > 0) return `${waiver} does not apply: only a change whose effect cannot be told can be waived.`;
    const meant = closest(id, open);
    return `${waiver} names no change${meant ? `; did you mean "${meant}"?` : '.'}`;
  });
  return open.length === causes.length
    ? [`If that is safe, waive ${open.join(' and ')} with a new reason.`, ...idle]
    : idle;
}
