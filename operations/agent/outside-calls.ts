import { randomUUID } from 'node:crypto';
import { tookEffect } from '../../domain/agent/account.js';
import { fleetNotice } from '../../domain/agent/notification.js';
import { toolUserTitle } from '../../domain/audit/actor.js';
import { parseRedacted } from '../../domain/redacted-json.js';
import { actingAs } from '../audit/record.js';
import type { Needs } from '../context.js';
import { fleetSnapshot, lastOffers } from '../planner/snapshot.js';
import { readSettings } from '../settings.js';
import { notify } from '../transaction.js';
import { liveWorld } from './live-world.js';
import { makeCall } from './tools/index.js';
import type { World } from './tools/tool.js';

type Deps = Needs<'dataDir' | 'fleet' | 'instanceWorkflows' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

const resultTokens = 4000;

/** For a caller who may only look: it spends no market's quota, and agrees to no price. */
const withStoredOffers = (ctx: Deps, world: World): World => ({
  ...world,
  noteShown: async () => {},
  async look(withOffers) {
    const snapshot = await fleetSnapshot(ctx);
    const offers = (withOffers && (await lastOffers(ctx, snapshot.config))) ?? [];
    const offers_problem =
      "A read-only token does not search, so these are from drover's last search, if it has made one.";
    return { snapshot: { ...snapshot, offers, offers_problem }, settings: snapshot.config };
  },
});

/** A tool's call by the operator's own assistant. It answers as the tool answers the agent, and throws a refusal. */
export async function callFromOutside(
  caller: Deps,
  call: { name: string; arguments: Record<string, unknown> },
  { mayOnlyLook }: { mayOnlyLook: boolean },
): Promise<unknown> {
  const ctx = actingAs(caller, { ...caller.actor, via: 'mcp' });
  const settings = await readSettings(ctx);
  const situation = { terms: settings, proposal: [] };
  const world = liveWorld(ctx, { run: 0, key: randomUUID(), situation, settings, isInstructed: true, isRetry: false });
  const { content, action } = await makeCall(call, {
    world: mayOnlyLook ? withStoredOffers(ctx, world) : world,
    resultTokens,
  });
  if (action !== null && tookEffect(action)) {
    // A note is in the prompt anyway, and must not outlive its removal in the news.
    const detail = action.tool === 'add_note' ? 'see the notes' : action.detail;
    await notify(ctx, fleetNotice(`${toolUserTitle(ctx.actor)} called ${action.tool} through MCP: ${detail}`));
  }
  return parseRedacted(content, ctx.redact);
}
