/** Copies a Parquet file's few doubtful rows to a table, so that probes, examples and quarantine need not decode it again. */
import { unlessExhausted } from './database.ts';
import { ASIDE } from './read/parquet-parts.ts';
import { MOST_DOUBTFUL, type Part, type Span } from './read/spooled.ts';
import type { Choice } from './read/table.ts';
import { RowSet } from './row-set.ts';
import { countBits, hasBit } from './sieve/bits.ts';
import type { ColumnSieve } from './sieve/by-column.ts';
import type { Trial } from './trial.ts';

/** Gives what adds a copy to each of the trial's new parts. Rows that have failed once `probed` ends are copied too. */
export function settingAside(trial: Trial, sieve: ColumnSieve, probed: Promise<void>): () => Promise<void> {
  const { db, parts, table } = trial;
  const ready = probed.then(async () => {
    const failed = new RowSet('failed', sieve.whole.rows).of(trial.failing());
    const [[bits] = []] = await db.rows<[Uint8Array | null]>(
      `CREATE TABLE ${ASIDE} AS FROM ${table.from([])}; ${failed}`,
    );
    if (bits) sieve.doubt(bits);
  });
  let done = 0;
  return async () => {
    await ready;
    for (; done < parts.length; done++) parts[done] = await withCopy(trial, parts[done] as Part, sieve);
  };
}

/** The part as it is, if a copy is not worth making. */
async function withCopy(trial: Trial, part: Part, sieve: ColumnSieve): Promise<Part> {
  const { first, last } = part.span as Span;
  const doubtful = sieve.seal(last);
  const holds = (row: number): boolean => hasBit(doubtful, row);
  const rows = countBits(doubtful, first, last);
  if (rows === 0) return { ...part, doubtful: [] };
  if (rows > MOST_DOUBTFUL * part.rows) return part;

  // A set of the part's rows alone, from a whole byte on. DuckDB may look up a row before it finds that it lies outside.
  const base = first - (first % 8);
  const set = new RowSet('doubtful', last - base);
  const choice: Choice = (column, less) =>
    set.has([part], `least(greatest(${column} + ${less - base}, 0), ${last - base})`);
  const insert = `${set.defineAs(doubtful.subarray(base >> 3, (last >> 3) + 1))};
    INSERT INTO ${ASIDE} FROM ${trial.parsed({ fields: [] }, [part], choice)}`;
  const copied = await unlessExhausted(trial.db.rows(insert));
  const copy = { path: part.path, rows, bytes: (part.bytes * rows) / part.rows, holds };
  return copied ? { ...part, doubtful: [{ ...copy, span: { first, last, aside: true } }] } : part;
}
