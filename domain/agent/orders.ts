import { isFromOperator } from './folding.js';
import type { Notification } from './notification.js';

const politeWords = /\b(please|(can|could|would|will) (you|we))\b/i;

/** The text without its questions. The stop in `C.123` ends no sentence. */
export const statementsIn = (text: string): string =>
  text
    .split(/(?<=[.!?])\s+|(?<=[。！？])/)
    .filter((sentence) => !/[?？]\s*$/.test(sentence))
    .join(' ')
    .trim();

/** A message that may ask for a deed. A mere question does not, and is what has the model read a host's log. */
export const isOrder = (notification: Notification): boolean =>
  isFromOperator(notification) && (statementsIn(notification.text) !== '' || politeWords.test(notification.text));
