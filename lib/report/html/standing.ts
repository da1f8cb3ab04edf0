/** A dataset's state in a word. */
import type { DatasetReport } from '../lake/dataset.ts';
import type { Markup } from '../markup.ts';
import { badge, type Tone } from './parts.ts';

/** In the order of the overview. */
const TONES = {
  breached: 'bad',
  unreadable: 'warn',
  met: 'good',
  pending: 'quiet',
  'no SLOs': 'quiet',
  unpublished: 'quiet',
} as const satisfies Record<string, Tone>;

export type Standing = keyof typeof TONES;

export const STANDINGS = Object.keys(TONES) as Standing[];

export function standingOf({ health, faults }: DatasetReport): Standing {
  const states = health?.status?.slos.map(({ state }) => state);
  if (states?.includes('breached')) return 'breached';
  // With a record missing, "met" could be wrong.
  if (faults.length > 0) return 'unreadable';
  if (!states) return 'unpublished';
  if (states.length === 0) return 'no SLOs';
  return states.includes('ok') ? 'met' : 'pending';
}

export const standingBadge = (standing: Standing): Markup => badge(TONES[standing], standing);

export const anchorOf = (dataset: string): string => `dataset-${encodeURIComponent(dataset.toWellFormed())}`;
