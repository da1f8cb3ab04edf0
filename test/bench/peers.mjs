import { deepStrictEqual, ok } from 'node:assert';
import { readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { clean, csv, editedContract } from './inputs.mjs';
import { pinned, pythonProgram } from './python.mjs';
import { ROOT, race, rowgate } from './race.mjs';
import { count, printTable, ratioCells, timeCell } from './table.mjs';

const SLOW = { maxRuns: 3 };

const withPin = (name) => `${name} ${pinned(name)}`;
const withVersion = (name) =>
  `${name} ${JSON.parse(readFileSync(join(ROOT, 'node_modules', name, 'package.json'))).version}`;

export async function peers({ rows, runs }) {
  const [full, tenth, flawless] = [await csv(rows), await csv(Math.round(rows / 10)), await clean(rows)];
  const rowAtATime = ['csv-parse', 'ajv', 'parquetjs-lite'].map(withVersion).join(' + ');
  const heats = [
    [
      full,
      { ...peer(withPin('polars'), 'with-polars.py', full), limit: 1 },
      { ...peer('The floor: DuckDB converting, no checks', 'floor.mjs', full), check: wroteParquet, limit: 1.6 },
      { ...peer(`${withPin('pandera')} on ${withPin('pandas')}`, 'with-pandera.py', full), ...SLOW, limit: 0.2 },
      datacontract(full),
    ],
    // In every round, or rowgate's short runs would all fall in one spell of the machine.
    [tenth, { ...peer(rowAtATime, 'row-at-a-time.mjs', tenth), limit: 0.06 }],
    [flawless, datacontract(flawless)],
  ];
  const lines = [];
  for (const [input, ...others] of heats) {
    const [ours, ...theirs] = await race([rowgate('rowgate', input), ...others], runs);
    lines.push(...theirs.map((result) => cells(input, ours, result)));
  }
  printTable(
    'Peers',
    ['Against', 'Rows', 'Its time', 'rowgate', 'Ratio', 'Target'],
    lines,
    "Every run's counts are the generator's, apart from the floor and datacontract-cli, which do not count rows.",
  );
}

function cells({ expected: { valid, quarantined } }, ours, theirs) {
  const rows = `${count(valid + quarantined)}, ${count(quarantined)} bad`;
  const { gaveUp } = theirs.all[0].found ?? {};
  const ratio = gaveUp ? [`none: ${gaveUp}`, ''] : ratioCells(ours.seconds / theirs.seconds, theirs.limit);
  return [theirs.name, rows, timeCell(theirs), timeCell(ours), ...ratio];
}

function peer(name, script, { file, expected }) {
  const interpreter = script.endsWith('.py') ? pythonProgram('python') : process.execPath;
  return {
    name,
    command: (out) => [interpreter, join(import.meta.dirname, 'peers', script), file, out],
    check: ({ status, stdout }) =>
      deepStrictEqual([status, stdout], [0, `${expected.valid} ${expected.quarantined}\n`]),
  };
}

function wroteParquet({ status, out }) {
  deepStrictEqual(status, 0);
  ok(statSync(join(out, 'floor.parquet')).size > 0);
}

/**
 * It has no telemetry, and uses the network only for URLs and --publish, which it is not given.
 * It stops at the first cell of a wrong type, so only a clean file shows the time that its checks take.
 */
function datacontract({ file, expected }) {
  const contract = editedContract(basename(file), (document) => {
    document.servers = [{ server: 'local', type: 'local', path: file, format: 'csv' }];
  });
  const program = pythonProgram('datacontract');
  return {
    ...SLOW,
    name: `${withPin('datacontract-cli')} \`test\`, which writes no rows`,
    command: (out) => [program, 'test', contract, '--output-format', 'json', '--output', join(out, 'run.json')],
    check({ status, out }) {
      const { checks } = JSON.parse(readFileSync(join(out, 'run.json'), 'utf8'));
      deepStrictEqual(status, expected.quarantined > 0 ? 1 : 0);
      if (checks.some(({ reason }) => /Conversion Error/.test(reason))) {
        return { gaveUp: 'it stops at a cell of a wrong type' };
      }
      ok(checks.length > 0 && checks.every(({ result }) => result === 'passed' || result === 'failed'));
    },
  };
}
