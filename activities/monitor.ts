import { cancellationSignal } from '@temporalio/activity';
import type { Context } from '../operations/context.js';
import { Monitor, type PassName, type PassResult } from '../operations/monitor/passes.js';
import { asActivity } from './wrap.js';

export type MonitorActivities = Record<PassName, () => Promise<PassResult>>;

export function createMonitorActivities(ctx: Context): MonitorActivities {
  const monitor = new Monitor(ctx);
  const pass = (name: PassName) => (): Promise<PassResult> =>
    asActivity(ctx, () => monitor.run(name, cancellationSignal()));
  return { watchMarket: pass('watchMarket'), tendFleet: pass('tendFleet'), watchWork: pass('watchWork') };
}
