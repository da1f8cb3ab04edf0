import { blocks } from './rules/test.ts';
import type { Sql } from './sql.ts';
import type { Broken } from './tally.ts';
import type { Trial } from './trial.ts';

/** A set of rows as one bit each, which a scan can filter by in parallel and in order, as it could not by a join. */
export class RowSet {
  readonly #variable: string;

  constructor(name: string) {
    this.#variable = name;
  }

  define(rows: Sql, total: number): Sql {
    return `SET VARIABLE ${this.#variable} = (SELECT bitstring_agg(row, 0, ${total}) FROM ${rows})`;
  }

  get has(): Sql {
    return `get_bit(getvariable('${this.#variable}'), row) = 1`;
  }

  get size(): Sql {
    return `bit_count(getvariable('${this.#variable}'))`;
  }
}

export const FAILED = new RowSet('failed');

/** Defines `FAILED`, if any row did, and returns its size. */
export async function failedRows(trial: Trial, broken: readonly Broken[]): Promise<number> {
  if (!broken.some(({ test }) => blocks(test))) return 0;
  const [[size] = []] = await trial.db.rows<[bigint]>(
    `${FAILED.define(trial.failing(), trial.total)}; SELECT ${FAILED.size}`,
  );
  return Number(size);
}
