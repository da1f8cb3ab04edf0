/** The page of one run of `rowgate check`, for the producer of its files. It has no script. */
import { type Content, type Markup, markup } from '../markup.ts';
import { type Checked, examplesFor, outcomeOf, type Run, valueIn, withoutClassified } from '../run.ts';
import { count, counted, minuteOf, share } from '../words.ts';
import { catalog } from './catalog.ts';
import { htmlDocument } from './document.ts';
import { aside, badge, code, facts, faultList, SEVERITY_TONES, table, VERDICT_TONES } from './parts.ts';

const GRAVEST_FIRST = ['rejected', 'partial', 'accepted'];

export function checkPage(given: Run): string {
  const run = withoutClassified(given);
  const { terms, files, fault } = run;
  const rank = ({ receipt }: Checked): number => GRAVEST_FIRST.indexOf(receipt.verdict);
  const body = markup`
    <header><strong>rowgate</strong> <span>${terms && `${terms.dataset.name} ${terms.contract.version}`}</span>
    <span>Checked ${minuteOf(run.at.getTime())} UTC</span></header>
    <main><h1>${headline(run)}</h1>
    ${faultList('It stopped here:', fault?.split('\n') ?? [])}
    ${
      terms &&
      facts([
        ['Dataset', terms.dataset.name],
        ['Owner', terms.contract.owner.name],
        ['Contact', terms.contract.owner.contacts.join(', ')],
      ])
    }
    ${files.toSorted((a, b) => rank(a) - rank(b)).map(fileSection)}
    ${terms && catalog(terms)}</main>
    <footer>Rows count from 1, without the header. Cells of classified columns are left out.</footer>`;
  return htmlDocument(headline(run), body, { charts: false });
}

function headline({ files, fault }: Run): string {
  const bad = files.filter(({ receipt }) => receipt.verdict !== 'accepted').length;
  if (fault !== undefined) return 'The check could not finish';
  if (files.length === 1) return `The file ${bad > 0 ? 'breaks' : 'meets'} the contract`;
  if (bad === 0) return `All ${count(files.length)} files meet the contract`;
  return `${count(bad)} of ${counted(files.length, 'file')} ${bad === 1 ? 'breaks' : 'break'} the contract`;
}

function fileSection(checked: Checked): Markup {
  const { file, receipt } = checked;
  const rows = receipt.findings.map((finding): Content[] => [
    [code(finding.column) || aside('whole file or row')],
    [finding.message, aside(code(finding.rule))],
    badge(SEVERITY_TONES[finding.severity], finding.severity),
    finding.rows > 0 && [count(finding.rows), receipt.rows.total > 0 && aside(share(finding.rows, receipt.rows.total))],
    examplesFor(finding, checked).map(
      (example) => markup`<div>Row ${count(example.row)} ${code(valueIn(example))}</div>`,
    ),
  ]);
  const columns = ['Column', 'What is wrong', ['Severity', 'short'], ['Rows', 'number'], 'Examples'] as const;
  return markup`<section><div class="title"><h2>${file}</h2>${badge(VERDICT_TONES[receipt.verdict], receipt.verdict)}</div>
    <p>${outcomeOf(receipt)}</p>${rows.length > 0 && table(`Findings in ${file}`, columns, rows)}</section>`;
}
