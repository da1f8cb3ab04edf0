/** The daily charts as a table. It is made here since, for every dataset, it would be most of the file. */
import type { DailyData } from '../chart-data.ts';
import { changesOn, datesOf, grouped, percent, sharesOf } from './days.ts';

const HEADINGS = ['Day', 'Arrived', 'Curated', 'Invalid', 'Freed by replay', 'Rejected batches', 'Contract change'];

export function dayTable(data: DailyData): HTMLTableElement {
  const table = Object.assign(document.createElement('table'), { className: 'cards', ariaLabel: 'Rows by day' });
  const className = (at: number): string => (at > 0 && at < 6 ? 'number' : 'short');
  const cell = (tag: 'th' | 'td', textContent: string, at: number): HTMLTableCellElement =>
    Object.assign(document.createElement(tag), { textContent, className: className(at) });
  const heads = HEADINGS.map((heading, at) => Object.assign(cell('th', heading, at), { scope: 'col' }));
  table
    .createTHead()
    .insertRow()
    .append(...heads);

  const [body, shares] = [table.createTBody(), sharesOf('invalid', data)];
  for (const [day, date] of datesOf(data).entries()) {
    const share = shares[day];
    const rows = [data.arrived[day], data.curated[day]].map(grouped);
    const texts = [
      ...rows,
      share == null ? '' : percent(share),
      grouped(data.freed[day]),
      grouped(data.rejectedFiles[day]),
      changesOn(data, day),
    ];
    const row = body.insertRow(0);
    row.append(Object.assign(cell('th', date, 0), { scope: 'row' }));
    for (const [at, text] of texts.entries())
      row.appendChild(cell('td', text, at + 1)).dataset.label = HEADINGS[at + 1];
  }
  return table;
}
