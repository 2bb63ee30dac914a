import { minuteMs } from '../time.js';

/** The webhook gets every alert once. The pager gets the critical ones, again and again while they are open. */
export const receivers = ['webhook', 'pager'] as const;
export type Receiver = (typeof receivers)[number];

export const receiverVariables: Record<Receiver, string> = { webhook: 'ALERT_WEBHOOK_URL', pager: 'ALERT_PAGER_URL' };

export const pageEveryMs = 10 * minuteMs;
