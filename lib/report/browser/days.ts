import type { DailyData } from '../chart-data.ts';

const DAY = 86_400_000;

export const datesOf = ({ firstDay, arrived }: DailyData): string[] =>
  arrived.map((_, day) => new Date(Date.parse(firstDay) + day * DAY).toISOString().slice(0, 10));

/** In percent. Null on a day with no rows. */
export const sharesOf = (kind: 'invalid' | 'freed', data: DailyData): (number | null)[] =>
  data.arrived.map((rows, day) => (rows > 0 ? (100 * (data[kind][day] ?? 0)) / rows : null));

export const changesOn = ({ changes }: DailyData, day: number): string =>
  changes.flatMap((change) => (change.day === day ? change.label : [])).join(', ');

export const percent = (value: number): string => `${Number(value.toPrecision(3))}%`;

export const grouped = (value: number | undefined): string => value?.toLocaleString('en-US') ?? '';
