import type { RefusalKind } from '../market/provider.js';
import type { Settings } from '../schemas/settings/index.js';
import { minuteMs } from '../time.js';

/** `unanswered`: the market never took the create, or no machine appeared after an unclear answer. */
export type CreateFailure = RefusalKind | 'unanswered';

/** The creates that have failed since the last rental, and the pauses that they have caused. */
export interface RefusalStreak {
  refusals: number;
  pauses: number;
}

/** How many in a row bring a pause, and an alert. What another offer may cure starts with a wait of seconds. */
const rules: Record<CreateFailure, { pauseAfter: number; alertAfter: number; isBrief: boolean }> = {
  no_credit: { pauseAfter: 1, alertAfter: 1, isBrief: false },
  bad_key: { pauseAfter: 1, alertAfter: 1, isBrief: false },
  account: { pauseAfter: 1, alertAfter: 1, isBrief: false },
  invalid: { pauseAfter: 3, alertAfter: 3, isBrief: false },
  taken: { pauseAfter: 3, alertAfter: 10, isBrief: true },
  unanswered: { pauseAfter: 3, alertAfter: 3, isBrief: true },
};

/** How long the agent launches nothing after this failure, which `streak` includes. Each pause doubles the next. */
export function backOffMs(why: CreateFailure, streak: RefusalStreak, settings: Settings): number | null {
  const { pauseAfter, isBrief } = rules[why];
  if (streak.refusals < pauseAfter) return null;
  const firstMs = Math.max(isBrief ? 0 : 3 * settings.monitor_interval, 2) * 1000;
  return Math.min(firstMs * 2 ** streak.pauses, (isBrief ? 5 : 15) * minuteMs);
}

export const deservesAlert = (why: CreateFailure, { refusals }: RefusalStreak): boolean =>
  refusals >= rules[why].alertAfter;
