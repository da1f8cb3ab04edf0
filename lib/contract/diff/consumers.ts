/** What consumers rely on, and which of them a change breaks. */
import type { Dataset } from '../model.ts';
import { type Change, sentence } from './change.ts';
import { typeName, withInner } from './columns.ts';

export interface Consumer {
  readonly name: string;
  readonly dataset: string;
  readonly major: number;
  readonly columns: readonly ReliedOn[];
}

export interface ReliedOn {
  /** A field's path, such as `amount`, `address.zip` or `items[].qty`. */
  readonly name: string;
  /** As `typeName` gives it. Unset: any type will do. */
  readonly type?: string;
}

export interface BrokenConsumer {
  readonly name: string;
  readonly major: number;
  readonly reasons: readonly string[];
}

/** Why `dataset` does not give these columns. Empty if it does. */
export function unmetColumns(columns: readonly ReliedOn[], dataset: Dataset): string[] {
  const fields = dataset.fields.flatMap(withInner);
  return columns.flatMap(({ name, type }) => {
    const field = fields.find(({ path }) => path === name);
    if (!field) return [`there is no column ${name}`];
    const actual = typeName(field.type);
    return type === undefined || type === actual ? [] : [`${name} is ${actual}, not ${type}`];
  });
}

/** Why `changes`, which lead from `old` to `next`, can break the consumer. A change with no column concerns everyone. */
export function harmTo({ columns }: Consumer, changes: readonly Change[], old: Dataset, next?: Dataset): string[] {
  const fields = old.fields.flatMap(withInner);
  const holds = (outer: string, inner: string): boolean =>
    fields.some((field) => field.path === outer && withInner(field).some(({ path }) => path === inner));
  const touches = ({ subject, columns: paths }: Change, { name, type }: ReliedOn): boolean =>
    paths.some((path) =>
      path === name ? subject !== 'type' || type !== undefined : holds(path, name) || holds(name, path),
    );
  const reasons = changes
    .filter(({ breaks }) => breaks.includes('consumers'))
    .filter((change) => change.columns.length === 0 || columns.some((column) => touches(change, column)))
    .map(sentence);
  return reasons.length === 0 && next ? unmetColumns(columns, next) : reasons;
}
