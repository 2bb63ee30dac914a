import { unescape as decoded } from 'node:querystring';
import { Agent, EnvHttpProxyAgent, request } from 'undici';
import { DroverError } from '../../domain/errors.js';
import { formatDuration, oneLine } from '../../domain/format.js';

export interface AlertMessage {
  severity: 'info' | 'warning' | 'critical';
  text: string;
  fleet: string;
  key: string;
  resolved: boolean;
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
  const state = message.resolved ? 'resolved' : message.severity;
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
    alert: { fleet, key: oneLine(message.key, 200), severity: message.severity, resolved: message.resolved, text },
  };
}

/** Only an error's code is told, because its message may quote the URL. */
function causeOf(error: unknown, timeoutMs: number): string {
  if (!(error instanceof Error)) return 'the request failed';
  if (error.name === 'TimeoutError') return `no answer in ${formatDuration(timeoutMs / 1000)}`;
  return 'code' in error && typeof error.code === 'string' ? error.code : 'the request failed';
}

function authorizationOf(url: URL): Record<string, string> {
  if (url.username === '' && url.password === '') return {};
  return { authorization: `Basic ${Buffer.from(decoded(`${url.username}:${url.password}`)).toString('base64')}` };
}

export function createWebhook(address: string, timeoutMs = 10_000): Webhook {
  const url = URL.canParse(address) ? new URL(address) : null;
  if (url === null || !['http:', 'https:'].includes(url.protocol)) {
    throw new DroverError('invalid', 'ALERT_WEBHOOK_URL must be a URL that starts with https:// or http://.');
  }
  const dispatcher = url.protocol === 'https:' ? new EnvHttpProxyAgent() : new Agent();
  const headers = { 'content-type': 'application/json', 'user-agent': 'drover', ...authorizationOf(url) };
  const failure = (cause: string): DroverError =>
    new DroverError('unavailable', `Cannot send the alert to ALERT_WEBHOOK_URL: ${cause}.`);
  return {
    async send(message) {
      const body = JSON.stringify(bodyOf(message));
      const signal = AbortSignal.timeout(timeoutMs);
      const reply = await request(url, { method: 'POST', headers, body, dispatcher, signal, reset: true }).catch(
        (error: unknown) => {
          throw failure(causeOf(error, timeoutMs));
        },
      );
      // The status is the verdict, however the body ends.
      reply.body.on('error', () => {}).destroy();
      if (reply.statusCode >= 300) throw failure(`it answered HTTP ${reply.statusCode}`);
    },
  };
}
