/** The ways, other than an example, in which a classified cell could reach a reader. */
import { unescape as percentDecoded } from 'node:querystring';
import { withInner } from '../contract/diff/columns.ts';
import type { Dataset, Field } from '../contract/model.ts';
import { looseName } from '../contract/names.ts';
import type { Finding } from '../engine/types.ts';

export const classifiedIn = ({ fields }: Dataset): Field[] =>
  fields.flatMap(withInner).filter(({ classified }) => classified);

/** A folder named `column=value` gives that column its cells. `text` is a path, or a message that may hold one. */
export function withoutPathCells(text: string, classified: readonly Field[]): string {
  const names = classified.flatMap(({ name, aliases }) => [name, ...aliases].map(looseName)).filter(Boolean);
  return text.replace(/([^/\\=]+)=[^/]*(?=[/\\])/g, (folder, before: string) =>
    names.some((name) => looseName(percentDecoded(before)).endsWith(name)) ? `${before}=…` : folder,
  );
}

/** The keys that an object was not expected to have are data, if it has been classified since. */
export function shownColumn(
  { rule, column }: Pick<Finding, 'rule' | 'column'>,
  classified: readonly Field[],
): string | undefined {
  const around = rule === 'extraColumn' && classified.findLast(({ path }) => column?.startsWith(`${path}.`));
  return around && withInner(around).every((field) => field.classified) ? `${around.path}.*` : column;
}
