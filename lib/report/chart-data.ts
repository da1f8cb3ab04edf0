/** What a page tells its script. Each list has a value for each day or week, oldest first. */

export interface DailyData {
  readonly firstDay: string;
  readonly arrived: readonly number[];
  readonly invalid: readonly number[];
  /** Rows that were held back until a replay. They are not among the invalid. */
  readonly freed: readonly number[];
  readonly curated: readonly number[];
  readonly rejectedFiles: readonly number[];
  /** The SLOs, as rows a day and as a percentage. */
  readonly minRows?: number;
  readonly maxRows?: number;
  readonly maxInvalid?: number;
  /** `day` counts from `firstDay`. */
  readonly changes: readonly { readonly day: number; readonly label: string }[];
}

export interface Week {
  readonly firstDay: string;
  readonly rejected: number;
  readonly partial: number;
  readonly breaches: number;
}
