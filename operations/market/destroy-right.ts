import { messageOf } from '../../domain/errors.js';
import { type Provider, ProviderError, type RentOutcome } from '../../domain/market/provider.js';
import { type Clock, minuteMs } from '../../domain/time.js';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';

/** A key can lose the right at any time. Checking before every create would take turns from real destroys. */
const proofLifetimeMs = minuteMs;

const isBadKey = (error: unknown): boolean => error instanceof ProviderError && error.kind === 'bad_key';

/** The same market, which rents only while a check or a real destroy has lately shown that its key can destroy. */
export function requireDestroyRight(market: Provider, clock: Clock): Provider {
  let provenMs = Number.NEGATIVE_INFINITY;

  async function proving(call: Promise<void>): Promise<void> {
    try {
      await call;
      provenMs = clock.nowMs();
    } catch (error) {
      if (isBadKey(error)) provenMs = Number.NEGATIVE_INFINITY;
      throw error;
    }
  }

  async function withheld(error: unknown, mayStillSend: () => Promise<boolean>): Promise<RentOutcome> {
    if (!(error instanceof ProviderError)) throw error;
    if (!isBadKey(error)) return { kind: 'try_again', reason: error.message };
    // A refusal ends the launch, so it needs the launch's claim, as a create does.
    if (!(await mayStillSend())) return { kind: 'unsent' };
    return {
      kind: 'refused',
      why: 'bad_key',
      reason: `drover rents nothing that it could not destroy. ${error.message}`,
    };
  }

  return {
    ...market,
    destroy: (id) => proving(market.destroy(id)),
    async rent(order, mayStillSend) {
      try {
        if (Math.abs(clock.nowMs() - provenMs) > proofLifetimeMs) await proving(market.checkMayDestroy());
      } catch (error) {
        return withheld(error, mayStillSend);
      }
      return market.rent(order, mayStillSend);
    },
  };
}

/** Asks for a destroy. Retries cannot cure a key, so its failure raises an alert at once, with the remedy. */
export async function requestDestroy(ctx: Needs<'fleet' | 'webhook'>, market: Provider, id: string): Promise<void> {
  const key = `${market.name}_destroy_key`;
  try {
    await market.destroy(id);
  } catch (error) {
    if (isBadKey(error)) {
      const message = `drover cannot destroy its machines, which still bill: ${messageOf(error)} Check with: drover doctor`;
      await raiseAlert(ctx, { key, severity: 'critical', message, expiresInMs: 30 * minuteMs });
    }
    throw error;
  }
  await resolveAlert(ctx, key);
}
