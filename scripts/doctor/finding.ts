import { messageOf } from '../../domain/errors.js';

/** The `detail` of a warning or a failure says how to fix it. */
export interface Finding {
  verdict: 'ok' | 'warning' | 'failed' | 'skipped';
  detail: string;
}

export const ok = (detail: string): Finding => ({ verdict: 'ok', detail });
export const warning = (detail: string): Finding => ({ verdict: 'warning', detail });
export const failed = (detail: string): Finding => ({ verdict: 'failed', detail });
export const skipped = (detail: string): Finding => ({ verdict: 'skipped', detail });

/** A failure with the error's words, and then the fix. */
export function failure(error: unknown, fix = ''): Finding {
  return failed(`${messageOf(error).replace(/\.?\s*$/, '.')} ${fix}`.trim());
}
