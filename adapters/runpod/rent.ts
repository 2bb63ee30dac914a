import {
  type Provider,
  ProviderError,
  type RefusalKind,
  type RentOrder,
  type RentOutcome,
} from '../../domain/market/provider.js';
import { joinable } from '../market/joinable.js';
import { type Client, holdOff } from './client.js';
import { createBody, newerFields } from './create-body.js';
import { plainIdIn } from './names.js';
import { loginFor, storeLogin } from './registry.js';
import { addressRemedy, isDenied, isRedirect, keyRemedyFor, type Reply, readReply } from './reply.js';

const spendLimitRemedy =
  "Rent fewer or cheaper machines, or ask RunPod's support to raise the account's spending limit.";
const noCapacity = /no longer any instances|no instances|capacity|out of stock|not enough free|not have the resources/i;

/** No code tells "no capacity" from a broken rule, so the words decide. */
function refusalOf(reply: Reply): { why: RefusalKind; remedy?: string } {
  const { status, complaint } = reply;
  const keyRemedy = keyRemedyFor(reply);
  const blamesKey = status === 401 || /\b(key|token|scope|expired)\b/i.test(complaint);
  if (keyRemedy !== null && blamesKey) return { why: 'bad_key', remedy: keyRemedy };
  if (status === 422) return { why: 'invalid' };
  if (/spend(ing)?[ _-]?(rate|limit|cap)/i.test(complaint)) return { why: 'account', remedy: spendLimitRemedy };
  if (status === 402 || /\b(balance|funds|credits?)\b/i.test(complaint)) return { why: 'no_credit' };
  if (noCapacity.test(complaint)) return { why: 'taken' };
  if (isDenied(reply, 403)) return { why: 'taken', remedy: 'This type of GPU may be closed to the account.' };
  return isRedirect(reply) ? { why: 'invalid', remedy: addressRemedy } : { why: 'invalid' };
}

/** Only a reply that rules a pod out may free its budget. Whatever is in doubt is `unknown`. */
function outcomeOf(reply: Reply): RentOutcome {
  const { status, body, said: reason } = reply;
  const id = status < 300 ? plainIdIn(body?.id) : null;
  if (id !== null) {
    // A 202 is a queued pod, which could start weeks later.
    const willStart = status !== 202 && !['EXITED', 'ERROR', 'TERMINATED'].includes(String(body?.status));
    return willStart
      ? { kind: 'rented', id }
      : { kind: 'failed_to_start', id, reason: `${reason} with a pod that is not starting` };
  }
  // 408 and 499 are a proxy's words for a request that it stopped waiting for.
  const isRejected = (status >= 400 && status < 499 && status !== 408) || isRedirect(reply);
  if (!isRejected) return { kind: 'unknown', reason };
  const { why, remedy } = refusalOf(reply);
  if (status === 429 && why !== 'account') return { kind: 'try_again', reason };
  return { kind: 'refused', why, reason: remedy ? `${reason}. ${remedy}` : reason };
}

/** For a failure before the create. A refusal ends the launch, so it needs the launch's claim, as a create does. */
async function withheld(error: unknown, mayStillSend: () => Promise<boolean>): Promise<RentOutcome> {
  if (!(error instanceof ProviderError)) throw error;
  if (error.kind !== 'bad_key' && error.kind !== 'rejected') return { kind: 'try_again', reason: error.message };
  if (!(await mayStillSend())) return { kind: 'unsent' };
  return { kind: 'refused', why: error.kind === 'bad_key' ? 'bad_key' : 'invalid', reason: error.message };
}

export function createRent(client: Client): Provider['rent'] {
  const joinStore = joinable<string>();
  let usesNewerFields = true;

  async function prepare(order: RentOrder, isNewer: boolean): Promise<object> {
    const [body, login] = [createBody(order, isNewer), loginFor(order)];
    if (login === null) return body;
    return { ...body, registry: await joinStore(JSON.stringify(login), () => storeLogin(client, login, order.label)) };
  }

  return async (order, mayStillSend) => {
    const isNewer = usesNewerFields;
    let body: object;
    try {
      body = await prepare(order, isNewer);
    } catch (error) {
      return withheld(error, mayStillSend);
    }
    await client.pacer.turn('all');
    if (!(await mayStillSend())) return { kind: 'unsent' };
    const exchange = await client.send({ method: 'POST', path: '/v2/pods', body, isStale: order.isStale });
    if (exchange.kind !== 'answer') {
      return exchange.kind === 'unsent'
        ? { kind: 'try_again', reason: `RunPod at ${client.origin} cannot be reached (${exchange.cause})` }
        : { kind: 'unknown', reason: `RunPod's reply was lost (${exchange.cause})` };
    }
    const reply = readReply(exchange, [client.apiKey, ...Object.values(order.env)]);
    if (reply.status === 429) holdOff(client, reply);
    const isFieldUnknown =
      /additional|unevaluated|unknown|not allowed/i.test(reply.complaint) && newerFields.test(reply.complaint);
    if (isNewer && reply.status === 422 && isFieldUnknown) {
      usesNewerFields = false;
      return { kind: 'try_again', reason: `${reply.said}. The next create does without those fields` };
    }
    return outcomeOf(reply);
  };
}
