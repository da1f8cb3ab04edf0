// Usage: npm run bench -- [peers] [scale] [limit] [cliffs] [small] [events] [validator] [--rows 2000000] [--runs 5] [--files 1000]
// Markdown goes to standard output and progress to standard error. A wrong count is an error; a missed target is not.
import { availableParallelism, cpus, totalmem } from 'node:os';
import { version } from '@duckdb/node-api';
import { Argument, InvalidArgumentError, program } from 'commander';
import { cliffs } from './cliffs.mjs';
import { events } from './events.mjs';
import { limit } from './limit.mjs';
import { peers } from './peers.mjs';
import { scale } from './scale.mjs';
import { small } from './small.mjs';
import { validator } from './validator.mjs';

const SECTIONS = { peers, scale, limit, cliffs, small, events, validator };

const atLeast = (least) => (text) => {
  if (!/^\d+$/.test(text) || Number(text) < least) throw new InvalidArgumentError(`Give a whole number from ${least}.`);
  return Number(text);
};

program
  .name('npm run bench --')
  .addArgument(new Argument('[section...]', 'all but limit, unless named').choices(Object.keys(SECTIONS)))
  .option('--rows <count>', 'rows of the main file', atLeast(10_000), 2_000_000)
  .option('--runs <count>', 'runs of each contestant; slow ones stop at 3', atLeast(1), 5)
  .option('--files <count>', 'small files for one warm handler', atLeast(20), 1000)
  .parse();

const memory = `${(totalmem() / 2 ** 30).toFixed(1)} GiB`;
console.log(
  `${cpus()[0].model}, ${availableParallelism()} cores, ${memory}, ${process.platform} ${process.arch}.`,
  `Node ${process.version}, DuckDB ${version()}. Times are medians of whole processes, run in turn.`,
);
// It needs more memory than many laptops have.
const usual = Object.keys(SECTIONS).filter((name) => name !== 'limit');
for (const name of program.args.length > 0 ? program.args : usual) await SECTIONS[name](program.opts());
