import { join } from 'node:path';
import type { Field } from '../contract/model.ts';
import { membersOf, quarantineLines, textOf } from '../engine/read/quarantine-lines.ts';
import type { Example } from '../engine/types.ts';
import type { Ports } from '../gate/ports.ts';
import type { Receipt } from '../gate/receipt.ts';
import { inFolder } from '../gate/scratch.ts';
import { failingRowsKey, fetchOutput } from './batch.ts';
import { judgedBy, liveFor } from './terms.ts';

const EXAMPLES = 3;
const LINES_READ = 100_000;
const VALUE_LENGTH = 200;

export type Quarantined = Example & { readonly message: string };

/** The first few quarantined rows of each broken rule, without the cells of columns that were or are classified. */
export async function examplesOf(
  receipt: Receipt,
  { lake, scratch }: Pick<Ports, 'lake' | 'scratch'>,
): Promise<Quarantined[]> {
  const key = failingRowsKey(receipt);
  if (!key) return [];
  const { fields } = (await judgedBy(lake, receipt)).dataset;
  const live = (await liveFor(lake, receipt))?.dataset.fields ?? [];
  const hidden = new Set(
    [...fields, ...live].flatMap((field) => (field.classified ? [field.name, ...field.aliases] : [])),
  );
  const open = fields.filter(({ name }) => !hidden.has(name));
  return inFolder(scratch, 'show-', async (folder) => {
    const path = join(folder, 'lines');
    return (await fetchOutput(lake, receipt, key, path)) ? firstOfEach(path, open) : [];
  });
}

async function firstOfEach(path: string, open: readonly Field[]): Promise<Quarantined[]> {
  const found = new Map<string, Quarantined[]>();
  let lines = 0;
  for await (const { row, values, errors } of quarantineLines(path)) {
    for (const { rule, column, message } of errors) {
      const reason = JSON.stringify([rule, column]);
      const held = found.get(reason) ?? [];
      if (held.length < EXAMPLES)
        found.set(reason, [...held, { rule, column, message, row, value: shown(values, column, open) }]);
    }
    if (++lines === LINES_READ) break;
  }
  return [...found.values()].flat();
}

/** For a nested column, the whole value that holds it. */
function shown(values: string | undefined, column: string | undefined, open: readonly Field[]): Example['value'] {
  const field =
    open.find(({ name }) => column === name) ??
    open.find(({ name }) => column?.startsWith(`${name}.`) || column?.startsWith(`${name}[`));
  if (!field || values === undefined) return undefined;
  return textOf(new Map(membersOf(values)).get(field.name) ?? 'null')?.slice(0, VALUE_LENGTH) ?? null;
}
