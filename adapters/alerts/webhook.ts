import type { AlertEnding, Severity } from '../../domain/alerts/alert.js';
import { type Receiver, receiverVariables } from '../../domain/alerts/receivers.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { createHttpClient } from '../http/client.js';

export interface AlertMessage {
  severity: Severity;
  text: string;
  fleet: string;
  key: string;
  /** Null while the alert is open. */
  ending: AlertEnding | null;
}

export interface Webhook {
  /** One attempt. Its error never holds the URL, which is a secret. */
  send(message: AlertMessage): Promise<void>;
}

/** Discord refuses a message of over 2000 characters. */
const maxTextLength = 1800;

/** An alert ends with the command to run, so a long one loses its middle. */
function shortened(text: string): string {
  if (text.length <= maxTextLength) return text;
  return oneLine(`${text.slice(0, maxTextLength - 303)} … ${text.slice(-300)}`, maxTextLength);
}

/** Hosts and the LLM write part of an alert. In a code block neither chat makes links, mentions or markup of it. */
function bodyOf(message: AlertMessage): object {
  const text = shortened(oneLine(message.text, 100_000));
  const fleet = oneLine(message.fleet, 64);
  const { severity, ending } = message;
  const state = ending ?? severity;
  const block = `\`\`\`\n${`[drover ${fleet}] ${state}: ${text}`.replaceAll('`', "'")}\n\`\`\``;
  return {
    // Slack reads these, and takes <…> for a link or a mention even in a code block.
    text: block.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;'),
    parse: 'none',
    unfurl_links: false,
    unfurl_media: false,
    // Discord reads these.
    content: block,
    allowed_mentions: { parse: [] },
    // For any other receiver.
    alert: { fleet, key: oneLine(message.key, 200), severity, resolved: ending === 'resolved', ending, text },
  };
}

const discordPath = /^\/api(\/v\d+)?\/webhooks\/[^/]+\/[^/]+/;

export function createWebhook(address: string, to: Receiver = 'webhook', timeoutMs = 10_000): Webhook {
  const variable = receiverVariables[to];
  const url = URL.canParse(address) ? new URL(address) : null;
  if (url === null || !['http:', 'https:'].includes(url.protocol)) {
    throw new DroverError('invalid', `${variable} must be a URL that starts with https:// or http://.`);
  }
  // Otherwise Discord answers 204 before it has saved the message, and also when it then does not.
  if (discordPath.test(url.pathname)) url.searchParams.set('wait', 'true');
  const http = createHttpClient(url, { timeoutMs, maxReplyMib: 1, usesProxy: true });
  const headers = { 'content-type': 'application/json' };
  const failure = (cause: string): DroverError =>
    new DroverError('unavailable', `Cannot send the alert to ${variable}: ${cause}.`);
  return {
    async send(message) {
      const body = JSON.stringify(bodyOf(message));
      const reply = await http.send({ method: 'POST', headers, body, ignoresBody: true });
      if (reply.kind !== 'answer') throw failure(reply.briefCause);
      if (reply.status >= 300) throw failure(`it answered HTTP ${reply.status}`);
    },
  };
}
