/** Whether a version of a dataset may follow those before it. `rowgate diff` and publishing share this. */
import compareVersions from 'semver/functions/compare-build.js';
import minorOf from 'semver/functions/minor.js';
import patchOf from 'semver/functions/patch.js';
import type { Contract, Waiver } from '../model.ts';
import { type Bump, bumpOf, type Change, sentence } from './change.ts';
import { compare, datasetIn } from './compare.ts';
import { type BrokenConsumer, type Consumer, harmTo } from './consumers.ts';
import { waiverAdvice, withWaivers } from './waivers.ts';

export interface Proposal {
  /** Unset for a contract that is gone. */
  readonly candidate?: Contract;
  readonly dataset: string;
  /** The dataset's other versions, of every major, in any order. */
  readonly earlier: readonly Contract[];
  /** What the candidate takes the place of, such as its major's live version. Default: the highest of `earlier` below it. */
  readonly baseline?: Contract;
  readonly consumers: readonly Consumer[];
}

export interface Review {
  readonly dataset: string;
  /** The baseline's version. Unset for a dataset that is new. */
  readonly from?: string;
  /** Unset for a dataset that is gone. */
  readonly to?: string;
  readonly bump: Bump;
  readonly changes: readonly Change[];
  /** Sentences that each name the dataset. Empty if the candidate may be published. */
  readonly refusals: readonly string[];
  /** They are named, and refuse nothing. */
  readonly consumers: readonly BrokenConsumer[];
}

export const byVersion = (a: Contract, b: Contract): number => compareVersions(a.version, b.version);

/** A candidate that lacks the dataset removes it, and one whose baseline lacks it adds it. */
export function review(given: Proposal): Review {
  const { candidate, dataset } = given;
  const earlier = given.earlier.filter((other) => !candidate || byVersion(other, candidate) < 0).sort(byVersion);
  const proposal = { ...given, earlier };
  const baseline = given.baseline ?? earlier.at(-1);
  const changes = changesSince(baseline, proposal);
  const [old, next] = [datasetIn(baseline, dataset), datasetIn(candidate, dataset)];
  const bump = bumpOf(changes);
  const refusals = baseline
    ? [...versionFaults(baseline, changes, proposal), ...incompatibilities(baseline, changes, proposal)]
    : [];
  return {
    dataset,
    from: old && baseline?.version,
    to: next && candidate?.version,
    bump,
    changes,
    refusals: refusals.map((refusal) => `${dataset} ${refusal}`),
    consumers: baseline ? brokenConsumers(baseline, changes, proposal) : [],
  };
}

/** A new major also concerns those who still read a major before the baseline's, each from the version that it reads. */
function brokenConsumers(baseline: Contract, changes: readonly Change[], proposal: Proposal): BrokenConsumer[] {
  const { candidate, dataset, earlier, consumers } = proposal;
  const isNewMajor = candidate && candidate.major > baseline.major;
  const versions = [...(isNewMajor ? earlier.filter(({ major }) => major < baseline.major) : []), baseline];
  return consumers.flatMap((consumer) => {
    const read = versions.findLast(({ major }) => major === consumer.major);
    const old = datasetIn(read, dataset);
    if (!old || consumer.dataset !== dataset) return [];
    const since = read === baseline ? changes : changesSince(read, proposal);
    const reasons = harmTo(consumer, since, old, datasetIn(candidate, dataset));
    return reasons.length > 0 ? [{ name: consumer.name, major: consumer.major, reasons }] : [];
  });
}

function changesSince(old: Contract | undefined, proposal: Proposal): Change[] {
  return withWaivers(compare(old, proposal.candidate, proposal.dataset), waiversSince(old, proposal));
}

/** A waiver speaks for the version that brings it. Left in the contract, it does not cover the next change too. */
function waiversSince(old: Contract | undefined, { candidate, dataset, earlier }: Proposal): Waiver[] {
  const waiversOf = (contract?: Contract): readonly Waiver[] => datasetIn(contract, dataset)?.settings.waivers ?? [];
  const between = earlier.filter((other) => old && other.major === old.major && byVersion(other, old) > 0);
  const spent = waiversOf(old);
  return [candidate, ...between]
    .flatMap(waiversOf)
    .filter(({ change, reason }) => !spent.some((other) => other.change === change && other.reason === reason));
}

const SHOWN = 3;

function summary(changes: readonly Change[]): string {
  const shown = changes.slice(0, SHOWN).map(sentence);
  return [...shown, ...(changes.length > SHOWN ? [`and ${changes.length - SHOWN} more`] : [])].join('; ');
}

function versionFaults(old: Contract, changes: readonly Change[], proposal: Proposal): string[] {
  const { candidate: next } = proposal;
  if (!next) {
    const announced = old.datasets.every(({ deprecated }) => deprecated);
    return announced ? [] : [`${old.version} is gone, though it is in use: give it status: deprecated first.`];
  }
  const order = byVersion(next, old);
  if (order < 0) return [`${next.version} is lower than ${old.version}, which it would follow.`];
  const bump = bumpOf(changes);
  const [major, minor] = [old.major, minorOf(old.version)];
  const carried = {
    major: next.major > major,
    minor: next.major > major || minorOf(next.version) > minor,
    patch: order > 0,
  };
  if (bump === 'none' || carried[bump]) return [];
  const needed = {
    major: `${major + 1}.0.0`,
    minor: `${major}.${minor + 1}.0`,
    patch: `${major}.${minor}.${patchOf(old.version) + 1}`,
  }[bump];
  const causes = changes.filter((change) => change.bump === bump);
  const fault = `${next.version} needs a ${bump} bump from ${old.version}, to ${needed} (${summary(causes)}).`;
  return [[fault, ...waiverAdvice(causes, changes, waiversSince(old, proposal))].join(' ')];
}

/** A new major runs beside the old one, so it owes it nothing. */
function incompatibilities(baseline: Contract, changes: readonly Change[], proposal: Proposal): string[] {
  const { candidate, dataset, earlier } = proposal;
  const mode = datasetIn(candidate, dataset)?.settings.compatibility;
  if (!candidate || !mode || mode === 'none') return [];
  const directions = (['backward', 'forward'] as const).filter(
    (way) => mode.startsWith(way) || mode.startsWith('full'),
  );
  const older = mode.endsWith('_transitive') ? earlier.filter(({ version }) => version !== baseline.version) : [];
  return [baseline, ...older.toReversed()]
    .filter(({ major }) => major === candidate.major)
    .flatMap((old) => {
      const found = old === baseline ? changes : changesSince(old, proposal);
      return directions.flatMap((way) => {
        const causes = found.filter((change) => !change[way]);
        const fault = `${candidate.version} is not ${way} compatible with ${old.version}`;
        return causes.length > 0 ? [`${fault}, which compatibility: ${mode} forbids (${summary(causes)}).`] : [];
      });
    });
}
