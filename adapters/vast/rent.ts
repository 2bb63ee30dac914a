import { roundedUpDph } from '../../domain/format.js';
import type { RefusalKind, RentOrder, RentOutcome } from '../../domain/market/provider.js';
import type { Client } from './client.js';
import { permissionRemedy } from './key-faults.js';
import { isForbidden, isRedirect, isThrottled, type Reply, readReply, redirectRemedy, thresholdMs } from './reply.js';
import { idIn } from './rows.js';

/** What Vast's schema names as the penalty for creating too fast. */
const penaltyMs = 12_000;

function bodyOf(order: RentOrder): object {
  return {
    client_id: 'me',
    image: order.image,
    image_login: order.imageLogin,
    env: order.env,
    onstart: order.onstart,
    disk: order.diskGb,
    label: order.label,
    price: order.bidDph === undefined ? null : roundedUpDph(order.bidDph),
    // What Vast's CLI sends for --ssh --direct, spelling included.
    runtype: 'ssh_direc ssh_proxy',
    // Otherwise a machine that cannot be scheduled, such as a bid that loses, is left stopped, and bills its disk.
    cancel_unavail: true,
  };
}

function secretsOf(order: RentOrder): string[] {
  const loginWords = (order.imageLogin ?? '').split(/\s+/).map((word) => word.replace(/^["']|["']$/g, ''));
  return [...Object.values(order.env), order.imageLogin ?? '', ...loginWords];
}

const spendLimitRemedy =
  "Vast limits how fast a new account may spend, and raises the limit over hours. Verify the account's email address, rent fewer or cheaper machines, or ask Vast's support.";
const sshKeyRemedy = "Add an SSH key to the account in Vast's console.";

function namedRefusal(reply: Reply): { why: RefusalKind; remedy?: string } | null {
  const { status, complaint, keyRemedy } = reply;
  if (/spend.rate.limit/i.test(complaint)) return { why: 'account', remedy: spendLimitRemedy };
  if (keyRemedy !== null) return { why: 'bad_key', remedy: keyRemedy };
  if (/no_ssh_key/.test(complaint)) return { why: 'account', remedy: sshKeyRemedy };
  if (status === 402 || /insufficient_credit|lacks credit|missing_billing/i.test(complaint))
    return { why: 'no_credit' };
  if (/deprecated_endpoint/.test(complaint)) return { why: 'invalid' };
  if (status === 410 || /no_such_ask|gpu conflict|(not|no longer) available/i.test(complaint)) return { why: 'taken' };
  if (/invalid_args|invalid_price/.test(complaint)) return { why: 'invalid' };
  return isForbidden(reply) ? { why: 'bad_key', remedy: permissionRemedy } : null;
}

/** Only a reply that rules a machine out may free its budget. Whatever is in doubt is `unknown`. */
function outcomeOf(reply: Reply): RentOutcome {
  const { status, body } = reply;
  const reason = `Vast answered ${reply.summary.replace(/\.$/, '')}`;
  const vastId = idIn(body?.new_contract);
  if (vastId !== null) {
    const willStart = body?.success === true || (status < 300 && body?.success !== false && !body?.error);
    return willStart ? { kind: 'rented', id: String(vastId) } : { kind: 'failed_to_start', id: String(vastId), reason };
  }
  if (isRedirect(reply)) return { kind: 'refused', why: 'invalid', reason: `${reason}. ${redirectRemedy}` };
  // 408 and 499 are a proxy's words for a request that it stopped waiting for.
  const isRejected = status >= 400 && status < 499 && status !== 408;
  const isDenied = status < 300 && body?.success !== true;
  if (body?.new_contract || !(isRejected || isDenied)) return { kind: 'unknown', reason };
  const named = namedRefusal(reply);
  // A spending limit may come as a 429, but waiting a few seconds does not cure it.
  if (isThrottled(reply) && named?.why !== 'account') return { kind: 'try_again', reason };
  if (named === null) return isRejected ? { kind: 'refused', why: 'invalid', reason } : { kind: 'unknown', reason };
  return { kind: 'refused', why: named.why, reason: named.remedy ? `${reason}. ${named.remedy}` : reason };
}

export async function rent(
  client: Client,
  order: RentOrder,
  mayStillSend: () => Promise<boolean>,
): Promise<RentOutcome> {
  await client.pacer.turn('create');
  if (!(await mayStillSend())) return { kind: 'unsent' };
  const exchange = await client.send({
    method: 'PUT',
    path: `/api/v0/asks/${Number(order.offerId)}/`,
    body: bodyOf(order),
    isStale: order.isStale,
  });
  if (exchange.kind !== 'answer') {
    return exchange.kind === 'unsent'
      ? { kind: 'try_again', reason: `Vast at ${client.origin} cannot be reached (${exchange.cause})` }
      : { kind: 'unknown', reason: `Vast's reply was lost (${exchange.cause})` };
  }
  const reply = readReply(exchange, [client.apiKey, ...secretsOf(order)]);
  const outcome = outcomeOf(reply);
  if (outcome.kind === 'try_again') client.pacer.holdOff('create', Math.max(penaltyMs, thresholdMs(reply)));
  return outcome;
}
