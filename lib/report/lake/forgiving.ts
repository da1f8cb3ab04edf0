/** One damaged record must not cost the reader a dataset, nor go unmentioned. */
import { readDocument } from '../../gate/documents.ts';
import type { Store, Stored } from '../../gate/ports.ts';

export interface Forgiving {
  /** Reads a ledger record that is unusable as if it were absent. */
  readonly lake: Store;
  /** What was wrong, naming the record. */
  readonly faults: Set<string>;
}

const IS = {
  text: (value: unknown) => typeof value === 'string',
  time: (value: unknown) => typeof value === 'string' && !Number.isNaN(Date.parse(value)),
  number: Number.isFinite,
  list: Array.isArray,
};

type Shape = Readonly<Record<string, keyof typeof IS>>;

/** The members that the report relies on, by the record's folder. */
const SHAPES = new Map(
  Object.entries<Shape>({
    receipts: {
      batch: 'text',
      verdict: 'text',
      'contract.version': 'text',
      'source.uri': 'text',
      arrivedAt: 'time',
      committedAt: 'time',
      'rows.total': 'number',
      'rows.curated': 'number',
      findings: 'list',
    },
    sources: { uploads: 'list', batches: 'list' },
    notices: { noticedAt: 'time', message: 'text' },
    _monitor: { at: 'number', through: 'number', 'tally.columns': 'list', drift: 'list', breaches: 'list' },
  }),
);

export function forgiving(store: Store): Forgiving {
  const faults = new Set<string>();
  const read: Store['read'] = async (key) => {
    const shape = SHAPES.get(/^ledger\/(?:[^/]+\/)?([^/]+)\/[^/]+\.json$/.exec(key)?.[1] ?? '');
    if (!shape) return store.read(key);
    try {
      const stored = await store.read(key);
      await requireShape(store, key, stored, shape);
      return stored;
    } catch (error) {
      const message = messageOf(error);
      faults.add(message.includes(key) ? message : `${store.locate(key)}: ${message}`);
      return undefined;
    }
  };
  return { lake: { ...store, read }, faults };
}

async function requireShape(store: Store, key: string, stored: Stored | undefined, shape: Shape): Promise<void> {
  const record = await readDocument<{ format: 1; kind?: string }>({ ...store, read: async () => stored }, key);
  if (!record || record.kind === 'handover') return;
  for (const [path, kind] of Object.entries(shape)) {
    const value = path.split('.').reduce<unknown>((outer, name) => Reflect.get(Object(outer), name), record);
    if (!IS[kind](value)) throw new Error(`${store.locate(key)} is damaged: ${path} is no ${kind}`);
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
