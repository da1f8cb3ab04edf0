import { readdirSync, readFileSync } from 'node:fs';
import { Command } from 'commander';
import { expect, test } from 'vitest';
import { commands } from '../../lib/cli/commands/index.ts';
import { root, rowgate } from './run.ts';

/** The real commands, with actions that do nothing. */
async function idleProgram() {
  const program = new Command('rowgate').exitOverride().configureOutput({ outputError() {} });
  for (const [name, { load }] of Object.entries(commands)) (await load()).define(program.command(name));
  for (const command of leavesOf(program)) command.action(() => {});
  return program;
}

const leavesOf = (command) => (command.commands.length > 0 ? command.commands.flatMap(leavesOf) : [command]);

function helpOf(command) {
  let help = '';
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  return help;
}

/** Up to a comment, a pipe or a redirection. */
const linesIn = (text) => text.match(/(?<=^ *(?:\$ )?(?:npx )?rowgate )\w.*?(?= +[#|>&] |$)/gm) ?? [];

async function expectToParse(line) {
  const words = line.replace(/\$\(.*?\)/g, '2026-01-15').match(/'.*?'|".*?"|\S+/g);
  const args = words.map((word) => word.replace(/^(['"])(.*)\1$/, '$2'));
  await expect((await idleProgram()).parseAsync(args, { from: 'user' }), line).resolves.toBeDefined();
}

test('every command and subcommand has examples of its own, and they parse', async () => {
  for (const command of leavesOf(await idleProgram())) {
    const name = [command.parent.name(), command.name()].join(' ').replace(/^rowgate /, '');
    const lines = linesIn(helpOf(command).split('\nExamples:\n')[1] ?? '');
    expect(lines, name).toContainEqual(expect.stringMatching(`^${name}( |$)`));
    for (const line of lines) await expectToParse(line);
  }
});

test('the command lines in the overview and the manual parse', async () => {
  const pages = ['README.md', ...readdirSync('docs').map((name) => `docs/${name}`)].filter((name) =>
    name.endsWith('.md'),
  );
  const blocks = pages.flatMap((page) => readFileSync(page, 'utf8').match(/^```(sh|console|yaml)\n.*?^```/gms) ?? []);
  const lines = [(await rowgate(root, ['--help'])).stdout, ...blocks].flatMap(linesIn);
  expect(lines.length).toBeGreaterThan(30);
  for (const line of lines.filter((one) => !one.startsWith('help'))) await expectToParse(line);
});
