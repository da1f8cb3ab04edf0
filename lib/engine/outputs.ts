/** Writes curated and quarantine, each in file order. */
import type { KeyObject } from 'node:crypto';
import { stat } from 'node:fs/promises';
import { maskedJson, maskedValue, REDACTED, withMaskKey } from './mask.ts';
import { MASK_NOTE, maskNote } from './mask-notes.ts';
import { typedValue } from './parse/values.ts';
import type { Curated } from './profile.ts';
import type { Part } from './read/spooled.ts';
import { failedSet, RowSet } from './row-set.ts';
import { MALFORMED } from './rules/probes.ts';
import { blocks } from './rules/test.ts';
import { each, literal, type Sql, when } from './sql.ts';
import type { Broken } from './tally.ts';
import { FAILURES, type Trial } from './trial.ts';
import type { Output } from './types.ts';

/** A column with more distinct values in a row group gives up on a dictionary early, and leaves them to zstd. */
const DICTIONARY_ENTRIES = 2048;
const ROWS_AN_ENTRY = 16;
const GROUP_ROWS = 122_880;
/** A thread holds a few row groups at a time, and each in several forms. */
const GROUPS_A_THREAD = 12;
/** What DuckDB holds for a cell beside its bytes. */
const CELL_BYTES = 16;

type Entries<Value> = { key: string; value: Value }[];
/** What `RETURN_STATS` gives. */
type Written = [path: string, rows: bigint, bytes: bigint, footerBytes: bigint, columns: Entries<Entries<string>>];

export async function writeCurated(
  trial: Trial,
  path: string,
  output: Output,
  anyFailed: boolean,
  maskKey?: KeyObject,
): Promise<Curated> {
  const batch = literal(await output.batch);
  const lineage = trial.dataset.settings.lineageColumns
    ? `, ${batch} AS _batch, ${sourceRow(trial)}::BIGINT AS _row`
    : '';
  const masks = maskKey ? `, ${literal(MASK_NOTE)}: ${literal(maskNote(trial.dataset, maskKey))}` : '';
  const metadata = `{'rowgate.batch': ${batch}, 'rowgate.contract.version': ${literal(output.contractVersion)}${masks}}`;
  const group = await groupRows(trial);
  const entries = Math.min(DICTIONARY_ENTRIES, Math.floor(group / ROWS_AN_ENTRY));
  const copy = `COPY (SELECT ${trial.rows.typedColumns(maskKey && maskedValue)}${lineage} FROM ${trial.parsed({ trusted: true })} ${anyFailed ? `WHERE NOT ${failedSet(trial).has(trial.parts)}` : ''})
     TO ${literal(path)} (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, DICTIONARY_SIZE_LIMIT ${entries}, ROW_GROUP_SIZE ${group}, KV_METADATA ${metadata}, RETURN_STATS)`;
  const [written] = await withMaskKey(trial.db, maskKey, () => trial.db.rows<Written>(copy));
  const [, rows, , , columns] = written as Written;
  const nulls = columns.flatMap(({ key: column, value: statistics }) =>
    statistics.filter(({ key }) => key === 'null_count').map(({ value }) => [column, Number(value)] as const),
  );
  return { path, rows: Number(rows), nulls: new Map(nulls) };
}

const sourceRow = ({ table }: Trial): Sql => table.sourceRow ?? 'row';

/** A row group is held whole while it is written, so wide rows get smaller groups. */
async function groupRows({ parts, total, dataset, db: { limits } }: Trial): Promise<number> {
  const sizes = await Promise.all(parts.map(async ({ path }) => (await stat(path)).size));
  const rowBytes = sizes.reduce((sum, size) => sum + size, 0) / total + CELL_BYTES * dataset.fields.length;
  return Math.max(
    2048,
    Math.min(GROUP_ROWS, Math.floor(limits.memoryBytes / limits.threads / GROUPS_A_THREAD / rowBytes)),
  );
}

/** Reads what writing would, so that a damaged page gives the same verdict when nothing is written. */
export async function readEveryValue(trial: Trial): Promise<void> {
  const hashes = trial.rows.slots.map((slot) => `max(hash(${typedValue(slot)}))`);
  await trial.db.run(`SELECT ${hashes.join(', ')} FROM ${trial.parsed()}`);
}

export async function writeQuarantine(
  trial: Trial,
  path: string,
  broken: readonly Broken[],
  maskKey?: KeyObject,
): Promise<void> {
  const parts = await partsOfFailed(trial);
  const listed = broken
    .filter(({ test }) => blocks(test) && test !== MALFORMED)
    .map((found) => ({ ...found, set: new RowSet(`failed${found.number}`, trial.total) }));
  const definitions = listed.map(({ set, number }) => set.define(`${FAILURES} WHERE test = ${number}`));
  const errors = `concat_ws(',', ${['NULL', ...listed.map((found) => when(found.set.has(parts), errorsOf(found)))].join(', ')})`;
  const [values, raw] = maskKey ? [maskedJson(trial.rows.slots), REDACTED] : [trial.table.values, 'to_json(raw)'];
  const line = `CASE WHEN raw IS NULL
    THEN concat('{"row":', ${sourceRow(trial)}, ',"values":', ${values}, ',"errors":[', ${errors}, ']}')
    ELSE concat('{"row":', ${sourceRow(trial)}, ',"raw":', ${raw}, ',"errors":[{"rule":"malformed","message":', to_json('The record ' || problem || '.'), '}]}') END`;
  const fields = maskKey ? trial.dataset.fields : listed.flatMap(({ test }) => (test.names && test.reads) || []);
  // JSON holds no bare control character, so as CSV with such a separator and no quotes each line comes out as it is.
  // With no name, the line would be named by its text, which spells out each set of rows.
  const copy = `COPY (SELECT ${line} AS line FROM ${trial.parsed({ fields }, parts)} WHERE ${failedSet(trial).has(parts)})
    TO ${literal(path)} (FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\x01', COMPRESSION none)`;
  await withMaskKey(trial.db, maskKey, () => trial.db.run([...definitions, copy].join(';')));
}

/** A rule that the sieve does not know can fail a row that it cleared. */
async function partsOfFailed(trial: Trial): Promise<readonly Part[]> {
  if (!trial.mostlyCleared) return trial.parts;
  const { doubtful } = trial;
  const [[all] = []] = await trial.db.rows<[boolean]>(
    `SELECT count(*) = ${failedSet(trial).size} FROM ${trial.table.from(doubtful)} WHERE ${failedSet(trial).has(doubtful)}`,
  );
  return all ? doubtful : trial.parts;
}

/** The JSON of one test's errors, joined by commas. */
function errorsOf({ test, message }: Broken): Sql {
  if (!test.names) return literal(JSON.stringify({ rule: test.code, column: test.column, message }));
  const error = (name: Sql): Sql =>
    `json_object('rule', ${literal(test.code)}, 'column', ${name}, 'message', ${literal(message)})::VARCHAR`;
  return `array_to_string(${each(test.names, error)}, ',')`;
}
