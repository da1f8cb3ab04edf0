/** Published contracts: versions that never change, and a pointer to the live ones. What the gate and its hosts use. */
export type { Current, Shadow } from './registry-current.ts';
export { placementOf } from './registry-placement.ts';
export { publishContracts, VersionConflict } from './registry-publish.ts';
export {
  liveMajor,
  liveTerms,
  publishedDatasets,
  publishedTerms,
  readCurrent,
  seeCurrent,
  usableContract,
} from './registry-read.ts';
