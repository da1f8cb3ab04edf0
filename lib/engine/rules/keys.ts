/** Repeated keys. */
import type { Field, Rule, UniqueCheck } from '../../contract/model.ts';
import type { Part } from '../read/spooled.ts';
import { type Sql, when } from '../sql.ts';
import { FAILURES, type Trial } from '../trial.ts';
import { named, type Test } from './test.ts';

interface Keys {
  readonly from: Sql;
  readonly columns: readonly Sql[];
}

/** A key's columns as `k0`, `k1`, ..., beside `row`. A key that holds a null is left out. */
export function keysOf(trial: Trial, fields: readonly Field[]): Keys {
  const columns = fields.map((_, index) => `k${index}`);
  const values = fields.map((field, index) => `${trial.rows.value(field)} AS k${index}`);
  const complete = columns.map((column) => `${column} IS NOT NULL`).join(' AND ');
  return {
    columns,
    from: `(FROM (SELECT row, ${values.join(', ')} FROM ${trial.parsed({ fields })} WHERE raw IS NULL) WHERE ${complete})`,
  };
}

export function shownKey({ rows }: Trial, fields: readonly Field[]): Pick<Test, 'reads' | 'shown' | 'classified'> {
  const texts = fields.map((field) => rows.shown(field));
  return {
    reads: fields,
    shown: `concat_ws(', ', ${texts.join(', ')})`,
    classified: fields.some(({ classified }) => classified),
  };
}

/**
 * For each key, the rows in which it may be repeated, or undefined when it is in none. Comparing hashes first keeps
 * memory to a few bytes a row, and leaves few rows whose real keys need comparing.
 */
async function suspects(trial: Trial, keys: readonly (readonly Field[])[]): Promise<(Keys | undefined)[]> {
  const { sieve, mostlyCleared } = trial;
  const hashesOf = (chosen: (key: readonly Field[]) => boolean, parts: readonly Part[], having: Sql): Sql[] => {
    const some = [...keys.entries()].filter(([, key]) => chosen(key));
    const hashes = some.map(([, fields]) => {
      const values = fields.map((field) => trial.rows.value(field));
      return when(values.map((value) => `${value} IS NOT NULL`).join(' AND '), `hash(${values.join(', ')})`);
    });
    const numbers = some.map(([nth]) => nth);
    // One scan serves all keys. One key, the usual case, is spared the lists.
    const select =
      some.length === 1
        ? `${numbers} AS nth, ${hashes} AS hashed`
        : `unnest([${numbers.join(', ')}]) AS nth, unnest([${hashes.join(', ')}]) AS hashed`;
    const from = trial.parsed({ fields: some.flatMap(([, key]) => key) }, parts);
    return some.length > 0
      ? [`SELECT nth, hashed FROM (SELECT ${select} FROM ${from}) GROUP BY nth, hashed HAVING ${having}`]
      : [];
  };
  const quiet = (key: readonly Field[]): boolean => sieve?.watches(key) === true && !sieve.doubts(key);
  const narrowed = (key: readonly Field[]): boolean => sieve?.watches(key) === true && mostlyCleared;
  const queries = [
    ...hashesOf((key) => !quiet(key) && narrowed(key), trial.doubtful, 'count(hashed) > 0'),
    ...hashesOf((key) => !quiet(key) && !narrowed(key), trial.parts, 'count(hashed) > 1'),
  ];
  if (queries.length === 0) return [];
  const found = await trial.db.rows<[number]>(
    `CREATE OR REPLACE TABLE _repeated AS ${queries.join(' UNION ALL ')}; SELECT DISTINCT nth FROM _repeated`,
  );
  const repeated = new Set(found.flat());
  return keys.map((fields, nth) => {
    if (!repeated.has(nth)) return undefined;
    const { from, columns } = keysOf(trial, fields);
    return {
      columns,
      from: `(FROM ${from} SEMI JOIN (FROM _repeated WHERE nth = ${nth}) ON hash(${columns.join(', ')}) = hashed)`,
    };
  });
}

/** How many rows repeat an earlier one's key. */
export async function surplusRows(trial: Trial, { fields }: UniqueCheck): Promise<number> {
  const [found] = await suspects(trial, [fields]);
  if (!found) return 0;
  const [[surplus] = []] = await trial.db.rows<[bigint]>(
    `SELECT sum(surplus) FROM (SELECT count(*) - 1 AS surplus FROM ${found.from} GROUP BY ${found.columns.join(', ')})`,
  );
  return Number(surplus);
}

/**
 * Among the rows that passed all else, a row stays unless an earlier row that stays has one of its keys. So with two
 * keys, a row that loses on one does not use up the other.
 */
export async function checkUnique(trial: Trial, rules: readonly (readonly [Rule, UniqueCheck])[]): Promise<void> {
  if (rules.length === 0) return;
  const suspected = await suspects(
    trial,
    rules.map(([, { fields }]) => fields),
  );
  const queries: Sql[] = [];
  const taken = new Map<number, Uint8Array>();
  const failing = trial.failing();
  for (const [nth, [rule, { fields }]] of rules.entries()) {
    const message = `${fields.map(({ path }) => path).join(', ')} must not repeat an earlier row of the file.`;
    const test = trial.add({ ...named(rule), ...shownKey(trial, fields), message });
    const found = suspected[nth];
    if (!found) continue;
    taken.set(test, new Uint8Array(trial.total + 1));
    // A key goes by the number of the first row that has it.
    const sharing = `OVER (PARTITION BY ${found.columns.join(', ')})`;
    queries.push(
      `SELECT row, ${test} AS test, min(row) ${sharing} AS key FROM ${found.from} ANTI JOIN ${failing} USING (row) QUALIFY count(*) ${sharing} > 1`,
    );
  }
  if (queries.length === 0) return;

  type Claim = [row: number, test: number, key: number];
  let claims: Claim[] = [];
  const settle = (): Claim[] => {
    const lost = claims.filter(([, test, key]) => taken.get(test)?.[key]);
    if (!lost.some(([, test]) => trial.tests[test]?.severity === 'error')) {
      for (const [, test, key] of claims) taken.get(test)?.fill(1, key, key + 1);
    }
    claims = [];
    return lost;
  };
  const record = (lost: Claim[]): Promise<void> =>
    trial.db.insert(
      FAILURES,
      lost.map(([row, test]) => [row, test]),
    );
  for await (const chunk of trial.db.stream<Claim>(`${queries.join(' UNION ALL ')} ORDER BY row`)) {
    const lost: Claim[] = [];
    for (const claim of chunk) {
      if (claim[0] !== claims[0]?.[0]) lost.push(...settle());
      claims.push(claim);
    }
    await record(lost);
  }
  await record(settle());
}
