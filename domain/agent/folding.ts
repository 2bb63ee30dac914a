import { oneLine, plural } from '../format.js';
import { isStarting } from '../instance/lifecycle.js';
import { clipToTokens, lineTokens, takeFitting } from './budget.js';
import { type Notification, showChange } from './notification.js';
import { asData } from './outside-text.js';

/** Notifications about one instance or one setting, oldest first. */
interface Thread {
  notifications: Notification[];
  last: Notification;
}

export interface Folded {
  lines: string[];
  /** Those that the lines show or count. An operator's message that finds no room is not among them. */
  seen: Notification[];
}

export const isFromOperator = ({ subject }: Notification): boolean => subject.kind === 'operator';
const isKill = ({ subject }: Notification): boolean => subject.kind === 'instance' && subject.to === 'killed';

/** A step on the way to `running`, which is most of the news and needs nothing. */
export const isProgress = ({ subject }: Notification): boolean =>
  subject.kind === 'instance' && subject.from !== null && (isStarting(subject.to) || subject.to === 'running');

/** The hardware is named once, on the last line about an instance, and not at all for mere progress. */
function textOf(notification: Notification, { last }: Thread): string {
  const { text, subject } = notification;
  const isSaid = subject.kind === 'instance' && (notification !== last || isProgress(last));
  return asData(oneLine(isSaid ? text.replace(` (${subject.hardware})`, '') : text, 1000));
}

export const operatorTextOf = ({ text }: Notification): string => oneLine(text, 2100);

function threadKey({ subject, id }: Notification): string {
  if (subject.kind === 'instance') return subject.uuid;
  return subject.kind === 'config' ? subject.key : String(id);
}

function urgency({ last }: Thread): number {
  if (isKill(last)) return 0;
  return last.subject.kind === 'instance' ? 2 : 1;
}

/** Kills first, then settings and other news, then the instances that merely moved on. */
function threadsOf(notifications: readonly Notification[]): Thread[] {
  const threads = new Map<string, Thread>();
  for (const notification of notifications) {
    const thread = threads.get(threadKey(notification)) ?? { notifications: [], last: notification };
    thread.notifications.push(notification);
    thread.last = notification;
    threads.set(threadKey(notification), thread);
  }
  return [...threads.values()].sort((a, b) => urgency(a) - urgency(b));
}

function wasUndone({ notifications: [first], last }: Thread): boolean {
  if (first?.subject.kind !== 'config' || last.subject.kind !== 'config') return false;
  return JSON.stringify(first.subject.from) === JSON.stringify(last.subject.to);
}

const undoneMark = (thread: Thread): string => (wasUndone(thread) ? ' [changed and changed back: no net change]' : '');

const inFull = (thread: Thread): string =>
  thread.notifications.map((each) => textOf(each, thread)).join(' | ') + undoneMark(thread);

/** From where it began to where it stands, with the last reason. */
function inShort(thread: Thread): string {
  const { notifications, last } = thread;
  const first = notifications[0]?.subject;
  if (notifications.length > 1 && first?.kind === 'config' && last.subject.kind === 'config') {
    const change = showChange({ ...first, to: last.subject.to });
    return asData(`[Config changed] ${change} in ${notifications.length} changes${undoneMark(thread)}`);
  }
  const earlier = notifications
    .slice(0, -1)
    .map(({ subject }) => (subject.kind === 'instance' ? `${subject.from ?? 'launched'} → ` : ''));
  return oneLine(textOf(last, thread).replace('] ', `] ${earlier.slice(0, 7).join('')}`), 300);
}

function countedAs({ subject }: Notification): string {
  if (subject.kind === 'config') return 'changed settings';
  if (subject.kind !== 'instance') return 'other news';
  return subject.to === 'killed' ? `killed (${subject.cause})` : `now ${subject.to}`;
}

function inCounts(threads: readonly Thread[]): string {
  const counts = new Map<string, number>();
  for (const { last } of threads) counts.set(countedAs(last), (counts.get(countedAs(last)) ?? 0) + 1);
  const total = threads.reduce((sum, thread) => sum + thread.notifications.length, 0);
  const parts = [...counts].map(([what, count]) => `${count} ${what}`);
  return `${plural(total, 'more notification')}, counted by instance or setting: ${parts.join(', ')}`;
}

function foldThreads(threads: readonly Thread[], maxTokens: number): string[] {
  for (const lineOf of [inFull, inShort]) {
    if (takeFitting(threads, maxTokens, lineOf).length === threads.length) return threads.map(lineOf);
  }
  const shown = takeFitting(threads, maxTokens - lineTokens([inCounts(threads)]), inShort);
  return [...shown.map(inShort), clipToTokens(inCounts(threads.slice(shown.length)), maxTokens - 1)];
}

/**
 * Notifications as lines of a prompt, the operator's first. The texts are verbatim while they fit, then each instance
 * and setting shrinks to its outcome, and what still does not fit is counted.
 */
export function foldNotifications(notifications: readonly Notification[], maxTokens: number): Folded {
  const others = notifications.filter((notification) => !isFromOperator(notification));
  const threads = threadsOf(others);
  const forCounts = threads.length === 0 ? 0 : Math.min(lineTokens([inCounts(threads)]), Math.floor(maxTokens / 2));
  const forOperator = maxTokens - forCounts;
  const lineOf = (message: Notification): string => clipToTokens(operatorTextOf(message), forOperator - 1);
  const messages = takeFitting(notifications.filter(isFromOperator), forOperator, lineOf);
  const said = messages.map(lineOf);
  return { lines: [...said, ...foldThreads(threads, maxTokens - lineTokens(said))], seen: [...messages, ...others] };
}
