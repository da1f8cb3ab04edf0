/** One damaged record must not cost the reader a dataset, nor go unmentioned. */
import { readDocument } from '../../gate/documents.ts';
import type { Store } from '../../gate/ports.ts';

export interface Forgiving {
  /** Reads a ledger record that is unusable as if it were absent. */
  readonly lake: Store;
  /** What was wrong, naming the record. */
  readonly faults: Set<string>;
}

/** The members that the report relies on, by the record's folder. */
const MEMBERS = new Map([
  ['receipts', ['batch', 'verdict', 'contract', 'source', 'arrivedAt', 'committedAt', 'rows', 'findings']],
  ['sources', ['uploads', 'batches']],
  ['notices', ['noticedAt', 'message']],
  ['_monitor', ['at', 'through', 'counted', 'tally', 'drift', 'breaches', 'warned', 'outbox']],
]);

export function forgiving(store: Store): Forgiving {
  const faults = new Set<string>();
  const read: Store['read'] = async (key) => {
    const stored = await store.read(key);
    const members = MEMBERS.get(/^ledger\/(?:[^/]+\/)?([^/]+)\/[^/]+\.json$/.exec(key)?.[1] ?? '');
    if (!stored || !members) return stored;
    try {
      const record = await readDocument<{ format: 1; kind?: string }>({ ...store, read: async () => stored }, key);
      const missing = record?.kind !== 'handover' && members.find((name) => Reflect.get(record ?? {}, name) == null);
      if (!missing) return stored;
      faults.add(`${store.locate(key)} is damaged: it has no ${missing}`);
    } catch (error) {
      faults.add(messageOf(error));
    }
    return undefined;
  };
  return { lake: { ...store, read }, faults };
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
