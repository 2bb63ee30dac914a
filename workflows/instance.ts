import { CancellationScope } from '@temporalio/workflow';
import { startStages } from '../domain/instance/lifecycle.js';
import type { InstanceResult } from '../domain/instance/report.js';
import { nameFleet } from './fleet-attribute.js';
import { Messages } from './instance/messages.js';
import { Rental } from './instance/rental.js';
import { KnownStatus } from './instance/status.js';
import type { InstanceInput } from './messages.js';
import { releasedInstance } from './released/instance.js';
import { isReleasedRun } from './released/patch.js';

/** Each step is skipped when the instance's row has passed it, so the workflow can start in any state. */
async function live(rental: Rental): Promise<InstanceResult> {
  await rental.rent();
  // It comes round again after an interruption, or when a restored backup has taken the row back to an earlier state.
  while (!rental.isKilled) {
    for (const stage of startStages) await rental.waitOrTimeOut(stage); // loading, params, bench, start
    await rental.serve();
    await rental.waitOrTimeOut('draining');
    await rental.waitOrTimeOut('parked');
    await rental.waitOrTimeOut('outbid');
    await rental.waitOrTimeOut('resuming');
  }
  return rental.destroy();
}

/** Owns one rental: it starts before the machine is rented, and ends when the machine is confirmed gone. */
export async function instance(input: InstanceInput): Promise<InstanceResult> {
  if (isReleasedRun()) return releasedInstance(input);

  const status = new KnownStatus(input.searchable);
  const messages = new Messages(input, status);
  // Cancelling the workflow kills the instance, as a signal does. It interrupts neither a create nor a destroy.
  return CancellationScope.nonCancellable(() => {
    void nameFleet(input.fleet);
    const ended = live(new Rental(input, status)).then((result) => messages.finish().then(() => result));
    return Promise.race([ended, messages.apply(), messages.continueWhenLong()]);
  });
}
