import type { Context } from '../operations/context.js';
import { type PassName, type PassResult, runPass } from '../operations/monitor/passes.js';
import { asActivity } from './wrap.js';

export type MonitorActivities = Record<PassName, () => Promise<PassResult>>;

export function createMonitorActivities(ctx: Context): MonitorActivities {
  const pass = (name: PassName) => (): Promise<PassResult> => asActivity(ctx, () => runPass(ctx, name));
  return { watchMarket: pass('watchMarket'), tendFleet: pass('tendFleet'), watchWork: pass('watchWork') };
}
