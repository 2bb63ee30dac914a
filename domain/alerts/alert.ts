export const severities = ['info', 'warning', 'critical'] as const;
export type Severity = (typeof severities)[number];

/** Only `resolved` means that the trouble is over. `ended` is for one that grew worse or was overtaken. */
export type AlertEnding = 'resolved' | 'ended' | 'dismissed' | 'expired';

export interface Alert {
  id: number;
  /** Names the cause. One alert is open for each key. */
  key: string;
  severity: Severity;
  /** What is wrong, and the command to run next. */
  message: string;
  at: string;
  last_seen_at: string;
  /** When it was closed, in whatever way. Null while it is open. */
  resolved_at: string | null;
  /** Null while it is open, and for one that an earlier release closed. */
  ending?: AlertEnding | null;
  /** What happened, for one that `ended`. */
  outcome?: string | null;
}

/** A closed alert leads with its outcome, if it has one. */
export function alertText({ message, outcome }: Pick<Alert, 'message' | 'outcome'>): string {
  return outcome ? `${outcome.replace(/\.?$/, '.')} The alert was: ${message}` : message;
}
