export const severities = ['info', 'warning', 'critical'] as const;
export type Severity = (typeof severities)[number];

export interface Alert {
  id: number;
  /** Names the cause. One alert is open for each key. */
  key: string;
  severity: Severity;
  /** What is wrong, and the command to run next. */
  message: string;
  at: string;
  last_seen_at: string;
  /** Null while it is open. */
  resolved_at: string | null;
}
