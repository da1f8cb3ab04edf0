/** The one document that the monitor keeps for a dataset. */
import type { Slo } from '../contract/model.ts';
import type { Alert } from '../gate/alert.ts';
import { keys } from '../gate/keys.ts';
import type { DriftHistory } from '../slo/drift.ts';
import { emptyTally, type Tally } from '../slo/tally.ts';
import { DAY } from '../slo/time.ts';
import type { BrokenRule } from './broken-rules.ts';
import type { Retractions } from './retractions.ts';
import type { Sender } from './senders.ts';
import type { ShadowTally } from './shadows.ts';
import type { Spell } from './spells.ts';

/** Times that are numbers are milliseconds since 1970. */
export interface MonitorState {
  readonly format: 1;
  readonly kind: 'monitor';
  /** The time of the run that wrote it last. It holds nothing that was committed later. */
  readonly at: number;
  /** Every journal entry before this is dealt with, and of the later ones those in `counted`. */
  readonly through: number;
  readonly counted: readonly (readonly [at: number, id: string])[];
  readonly tally: Tally;
  readonly drift: DriftHistory;
  readonly senders?: readonly Sender[];
  readonly shadows?: readonly ShadowTally[];
  /** These three are for the report. A state that was begun without them has them from then on. */
  readonly rules?: readonly BrokenRule[];
  readonly spells?: readonly Spell[];
  readonly retractions?: Retractions;
  /** Oldest first: those that are open, and the latest that have ended. */
  readonly breaches: readonly Breach[];
  /** The drift incidents that are going on, and were warned of. */
  readonly warned: readonly string[];
  /** Alerts that are decided on and not yet known to be sent, in order. */
  readonly outbox: readonly Alert[];
  /** The run that may send them. */
  readonly sender?: { readonly run: string; readonly until: number };
}

export interface Breach {
  readonly slo: Slo['kind'];
  readonly name: string;
  readonly since: string;
  readonly until?: string;
  /** The run that opened it, and what that run found. */
  readonly noticedAt?: string;
  readonly expected: string;
  readonly seen: string;
}

export const stateKey = (dataset: string): string => `${keys.ledger}_monitor/${dataset}.json`;

/** `rowgate check` can commit before a dataset is published, and no window reaches back more than two days. */
export function firstState(publishedAt: number): MonitorState {
  const nothing = { counted: [], tally: emptyTally(), drift: [], breaches: [], warned: [], outbox: [] };
  return { format: 1, kind: 'monitor', at: 0, through: publishedAt - 2 * DAY, ...nothing };
}
