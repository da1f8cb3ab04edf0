/** Narrows the search for repeated keys to a few rows. Hashes keep memory to some bytes a row, and decide nothing. */
import type { Field } from '../../contract/model.ts';
import type { Part } from '../read/spooled.ts';
import { type Sql, when } from '../sql.ts';
import type { Trial } from '../trial.ts';

export interface Keys {
  readonly from: Sql;
  readonly columns: readonly Sql[];
}

type Key = readonly Field[];
/** A key, and its position among those that are checked. */
type Numbered = readonly [nth: number, key: Key];

/**
 * Rows that include all in which a key is repeated, once for each such key, with its position as `nth`. Two of them
 * repeat one another if they agree in all of `columns`. Undefined if no key is repeated.
 */
export async function suspects(trial: Trial, keys: readonly Key[]): Promise<Keys | undefined> {
  const open = await listHashes(trial, keys);
  if (open.length === 0) return undefined;
  const fields = [...new Set(open.flatMap(([, key]) => key))];
  const values = fields.map((field, index) => `${trial.rows.value(field)} AS k${index}`);
  const owned = fields.map((field, index) => {
    const owners = open.flatMap(([nth, key]) => (key.includes(field) ? nth : []));
    return `${when(`list_contains([${owners.join(', ')}], nth)`, `k${index}`)} AS k${index}`;
  });
  const hashed = `SELECT row, ${values.join(', ')}, ${hashesOf(open, trial)} FROM ${trial.parsed({ fields })} WHERE raw IS NULL`;
  return {
    columns: ['nth', ...fields.map((_, index) => `k${index}`)],
    from: `(SELECT row, nth, ${owned.join(', ')} FROM (${hashed}) SEMI JOIN _repeated USING (nth, hashed))`,
  };
}

export function complete(values: readonly Sql[]): Sql {
  return values.map((value) => `${value} IS NOT NULL`).join(' AND ');
}

/** Selects `nth` and `hashed`, so that one scan serves all keys. One key, the usual case, is spared the lists. */
function hashesOf(keys: readonly Numbered[], { rows }: Trial): Sql {
  const numbers = keys.map(([nth]) => nth).join(', ');
  const hashes = keys
    .map(([, key]) => key.map((field) => rows.value(field)))
    .map((values) => when(complete(values), `hash(${values.join(', ')})`))
    .join(', ');
  return keys.length === 1
    ? `${numbers} AS nth, ${hashes} AS hashed`
    : `unnest([${numbers}]) AS nth, unnest([${hashes}]) AS hashed`;
}

/** Fills `_repeated` with each hash that may be of a repeated key, and gives the keys that have one. */
async function listHashes(trial: Trial, keys: readonly Key[]): Promise<Numbered[]> {
  const { sieve, mostlyCleared } = trial;
  const watched = (key: Key): boolean => sieve?.watches(key) === true;
  const open = [...keys.entries()].filter(([, key]) => !watched(key) || sieve?.doubts(key));
  if (open.length === 0) return [];

  const met = (narrowed: boolean, parts: readonly Part[], times: number): Sql[] => {
    const some = open.filter(([, key]) => (watched(key) && mostlyCleared) === narrowed);
    if (some.length === 0) return [];
    const from = `(SELECT ${hashesOf(some, trial)} FROM ${trial.parsed({ fields: some.flatMap(([, key]) => key) }, parts)})`;
    return [`SELECT nth, hashed FROM ${from} GROUP BY nth, hashed HAVING count(hashed) >= ${times}`];
  };
  const queries = [...met(true, trial.doubtful, 1), ...met(false, trial.parts, 2)];
  const found = await trial.db.rows<[number]>(
    `CREATE OR REPLACE TABLE _repeated AS ${queries.join(' UNION ALL ')}; SELECT DISTINCT nth FROM _repeated`,
  );
  return open.filter(([nth]) => found.flat().includes(nth));
}
