import { type Address, heap } from '../kernel.ts';
import { AHEAD, hashesOf, prefetch, SHARE } from './repeats.ts';

const MOST_BYTES = 64 << 20;
const SLOT_BYTES = 8;
const SLOTS_A_KEY = 1.4;
/** Keys take so many steps to a free slot only if they were chosen to. */
const MOST_STEPS = 2000;

/** The first row of each key, by its hash. Unlike `Repeats` it tells which row is repeated, and all but never errs. */
export class Twins {
  /** Pairs of half a hash and a row. */
  readonly #slots: Int32Array;
  #touched = false;

  private constructor(slots: number) {
    this.#slots = new Int32Array(2 * slots);
  }

  /** Undefined if the keys are too many. */
  static of(keys: number, memoryBytes: number): Twins | undefined {
    const slots = 2 ** Math.ceil(Math.log2(SLOTS_A_KEY * keys + 1));
    return SLOT_BYTES * slots <= Math.min(MOST_BYTES, SHARE * memoryBytes) ? new Twins(slots) : undefined;
  }

  /** Adds each row's `nth` key. Lists each row that may repeat another, and then that one. Undefined if it gives up. */
  meet(nth: number, values: Address, first: number, rows: number): number[] | undefined {
    // A fresh page that is read before it is written costs two faults. By now DuckDB has work for the other core.
    if (!this.#touched) this.#slots.fill(0);
    this.#touched = true;
    return heap.briefly(() => pairsIn(this.#slots, hashesOf(nth, [values], rows), first));
  }
}

function pairsIn(slots: Int32Array, hashes: Int32Array, first: number): number[] | undefined {
  const pairs: number[] = [];
  const mask = slots.length - 2;
  for (let row = 0; 2 * row < hashes.length; row++) {
    if (row % AHEAD === 0) prefetch(slots, hashes.subarray(2 * row, 2 * (row + AHEAD)));
    const half = hashes[2 * row + 1] as number;
    if (half === 0) continue;
    let at = (hashes[2 * row] as number) & mask;
    for (let steps = 0; slots[at] !== 0 && slots[at] !== half; at = (at + 2) & mask)
      if (++steps > MOST_STEPS) return undefined;
    if (slots[at] === half) pairs.push(first + row, slots[at + 1] as number);
    else {
      slots[at] = half;
      slots[at + 1] = first + row;
    }
  }
  return pairs;
}
