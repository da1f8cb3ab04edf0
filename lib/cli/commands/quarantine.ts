import type { Command } from 'commander';
import { exportBatch } from '../../recovery/export.ts';
import { type BatchOptions, batchArgument, datasetOption, dryRunNote, namedBatch, shortId } from '../batch.ts';
import { clockAt, dryRunOption, jsonOption, lakeOption, nowOption, soleSubcommand } from '../options.ts';
import { withProgress } from '../progress.ts';
import { scratchFolder } from '../scratch.ts';
import { counted, harmless, print, printJson } from '../terminal.ts';

interface Options extends BatchOptions {
  readonly out?: string;
  readonly dryRun?: boolean;
  readonly now?: Date;
}

export function define(command: Command): void {
  command.description("Work with a batch's quarantined rows.");
  soleSubcommand(command, 'export', 'quarantine export 9f2c41 --lake lake --out to-mend.csv')
    .summary('write quarantined rows as a CSV file to mend and send again')
    .description(
      'Write quarantined rows and their reasons as a CSV file to mend and send again. No replay frees them after.',
    )
    .addArgument(batchArgument())
    .addOption(lakeOption())
    .option('--out <file>', 'a .csv file; default: DATASET-BATCH.csv')
    .addOption(datasetOption())
    .addOption(dryRunOption())
    .addOption(jsonOption('export'))
    .addOption(nowOption('the time of the export'))
    .action(exportRows);
}

async function exportRows(id: string, options: Options): Promise<void> {
  const { out, dryRun } = options;
  if (out !== undefined && !/\.csv$/i.test(out))
    throw new Error("--out must end in .csv, since the gate tells a file's format by its name");
  const { lake, receipt } = await namedBatch(id, options);
  const file = out ?? `${receipt.dataset}-${shortId(receipt.batch)}.csv`;
  const exported = await withProgress(file, (onStep) =>
    exportBatch(receipt, { lake, file, dryRun, onStep, clock: clockAt(options.now), scratch: scratchFolder() }),
  );
  if (options.json) return printJson({ ...exported, dryRun });
  const verb = dryRun ? 'would export' : 'exported';
  print([
    harmless(`${verb} ${counted(exported.rows, 'row')} to ${file}${exported.changed ? '' : ', again'}`),
    ...(dryRun
      ? dryRunNote(dryRun)
      : ['Mend them and send the file once, under a name of its own. Replay passes over them.']),
  ]);
}
