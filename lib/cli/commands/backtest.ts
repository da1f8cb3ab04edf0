import type { Command } from 'commander';
import type { Variables } from '../../contract/variables.ts';
import { judgeFile } from '../../engine/judge.ts';
import { newlyInvalid, type Reason, reasonKey } from '../../gate/compare.ts';
import { pickDataset } from '../../local/given.ts';
import { type Backtest, backtest, type FileExample, type Skip } from '../../recovery/backtest.ts';
import { type FetchSource, fetchLocalSource } from '../../recovery/backtest-source.ts';
import { comparisonLines, percentNewlyInvalid } from '../comparison.ts';
import { loadContract } from '../contracts.ts';
import { addLimitOptions, type EngineOptions, engineSettings } from '../engine-options.ts';
import { CONTRACT_BROKEN, COULD_NOT_RUN, complain, exitWith, explain } from '../exit.ts';
import { existingLake } from '../lake.ts';
import { examples, jsonOption, lakeOption, parsePercent, sinceOption, varOption } from '../options.ts';
import { withProgress } from '../progress.ts';
import { scratchFolder } from '../scratch.ts';
import { MESSAGE_LENGTH, shownValue } from '../summary.ts';
import { colors, counted, cut, grouped, harmless, print, printJson } from '../terminal.ts';

interface Options extends EngineOptions {
  readonly lake: string;
  readonly dataset?: string;
  readonly since?: Date;
  readonly maxNewlyInvalid?: number;
  readonly json?: boolean;
  readonly var?: Variables;
}

const SKIPPED: Readonly<Record<Skip, string>> = {
  expired: 'had expired',
  changed: 'had changed',
  oversized: 'had been too large to read',
  failed: 'could not be tested',
};

export function define(command: Command): void {
  command
    .description("Judge a lake's past deliveries by a new contract, and say what would change. Writes nothing.")
    .argument('<contract>', 'the candidate')
    .addOption(lakeOption())
    .option('--dataset <name>', "only this one of the contract's datasets")
    .addOption(sinceOption())
    .option('--max-newly-invalid <percent>', 'exit with 1 if more of the rows would leave curated', parsePercent)
    .addOption(jsonOption('dataset'))
    .addOption(varOption())
    .addHelpText(
      'after',
      examples(
        'backtest orders.odcs.yaml --lake lake',
        'backtest orders.odcs.yaml --lake s3://acme-lake --since 2026-01-01 --max-newly-invalid 0.1',
      ),
    )
    .action(run);
  addLimitOptions(command);
}

const fetchSource: FetchSource = async (source, path) =>
  (source.uri.startsWith('s3://') ? (await import('../../aws/source.ts')).fetchS3Source : fetchLocalSource)(
    source,
    path,
  );

async function run(file: string, options: Options): Promise<void> {
  const contract = await loadContract(file, options.var);
  const every = options.dataset === undefined && contract.datasets.length > 0;
  const datasets = every ? contract.datasets : [pickDataset(contract, options.dataset, '--dataset')];
  const lake = await existingLake(options.lake);
  const ports = { lake, fetchSource, judge: judgeFile, scratch: scratchFolder(), ...engineSettings(options) };
  for (const dataset of datasets) {
    const result = await withProgress(dataset.name, (report) => {
      let seen = 0;
      return backtest({ contract, dataset }, options.since, {
        ...ports,
        onFile: ({ source }) => report(`file ${grouped(++seen)}  ${source.uri}`),
        onFault: ({ source }, error) => complain(`cannot test ${harmless(source.uri)}: ${explain(error)}`),
      });
    });
    tell(result, options);
  }
}

function tell(backtested: Backtest, { json, maxNewlyInvalid, since }: Options): void {
  const { dataset, files, deliveries } = backtested;
  const percent = percentNewlyInvalid(backtested);
  const result = resultOf(backtested, maxNewlyInvalid);
  if (json) printJson({ result, newlyInvalid: newlyInvalid(backtested), percentNewlyInvalid: percent, ...backtested });
  else if (files > 0) print([...story(backtested), '']);

  if (result === 'failed') {
    const rows = `${counted(newlyInvalid(backtested), 'row')} (${Number(percent.toPrecision(3))}%)`;
    const rejected = counted(backtested.filesNewlyRejected, 'file');
    complain(`${dataset}: ${rows} newly invalid and ${rejected} newly rejected; the limit is ${maxNewlyInvalid}%`);
    exitWith(CONTRACT_BROKEN);
  }
  if (result !== 'inconclusive') return;
  const why = deliveries > 0 ? coverage(backtested) : `no delivery${since ? ` since ${since.toISOString()}` : ''}`;
  complain(`the back-test of ${dataset} is inconclusive: ${why}`);
  exitWith(COULD_NOT_RUN);
}

function resultOf(backtested: Backtest, limit: number | undefined): 'passed' | 'failed' | 'inconclusive' {
  if (backtested.files === 0 || backtested.skipped.failed > 0) return 'inconclusive';
  if (limit === undefined) return 'passed';
  // A file with no rows weighs nothing, but a limit of 0 means that nothing gets worse.
  const over = percentNewlyInvalid(backtested) > limit || (limit === 0 && backtested.filesNewlyRejected > 0);
  return over ? 'failed' : 'passed';
}

function story(backtested: Backtest): string[] {
  const { dataset, candidate, against } = backtested;
  const below = (reason: Reason): string[] =>
    backtested.examples.filter((example) => reasonKey(example) === reasonKey(reason)).map(exampleLine);
  return [
    colors.bold(harmless(`${dataset} ${candidate} against ${against.join(', ')}`)),
    ...[coverage(backtested), ...comparisonLines(backtested, below)].map((line) => line && `  ${line}`),
  ];
}

function coverage({ files, deliveries, skipped }: Backtest): string {
  const counts = (Object.keys(SKIPPED) as Skip[])
    .filter((skip) => skip === 'expired' || skipped[skip] > 0)
    .map((skip) => `${grouped(skipped[skip])} ${SKIPPED[skip]}`);
  return `read ${grouped(files)} of ${counted(deliveries, 'source file')}; ${counts.join(', ')}`;
}

function exampleLine({ uri, row, value, message = '' }: FileExample): string {
  return harmless(
    `${uri}  ${row === undefined ? cut(message, MESSAGE_LENGTH) : `row ${row}  ${shownValue(value)}`}`.trimEnd(),
  );
}
