import { setTimeout as sleep } from 'node:timers/promises';
import { falseClaimIn } from '../../domain/agent/account.js';
import { ceilingFor, projectedWith } from '../../domain/agent/bounds.js';
import { tokenShare } from '../../domain/agent/budget.js';
import { changeVerbs, describeOffer } from '../../domain/agent/changes.js';
import { notedPrefix } from '../../domain/agent/forgetting.js';
import type { ChatMessage, Llm, ToolCall } from '../../domain/agent/llm.js';
import { isOrder } from '../../domain/agent/orders.js';
import { type LoopEnding, runToolLoop, type Turn } from '../../domain/agent/tool-loop.js';
import { roomFor, type TurnParts, takeTurn } from '../../domain/agent/turn.js';
import type { AgentAction, Change, TokenCount } from '../../domain/agent/views.js';
import { refuseLaunch } from '../../domain/budget/guard.js';
import { afterLaunch, afterUnpark, agentUsage } from '../../domain/budget/usage.js';
import { DroverError } from '../../domain/errors.js';
import { type Offer, termsOf } from '../../domain/market/offer.js';
import { checkRemoval } from './notes.js';
import { runTool, toolSpecs } from './tools/index.js';
import type { Effect, FleetView, LaunchOrder, Readers, World } from './tools/tool.js';
import { callsIn } from './transcript.js';

/** What a rehearsal reads, and the checks that a real launch or change would meet. Each throws its refusal. */
export interface RehearsalFleet extends Readers {
  checkLaunch(order: LaunchOrder): Promise<Offer>;
  checkChange(change: Change): Promise<unknown>;
}

export type Opening = Omit<TurnParts, 'turnId' | 'tools' | 'exchanges' | 'actions' | 'mustDecide'>;

export const firstTurn = (opening: Opening): TurnParts => ({
  ...opening,
  turnId: 'rehearsal/step-1',
  tools: toolSpecs,
  exchanges: [],
  actions: [],
  mustDecide: opening.situation.proposal.length > 0 && opening.settings.autonomy !== 'observe',
});

const ask = async (what: string): Promise<Effect> => ({ outcome: 'waiting', detail: `Asked for approval: ${what}` });
const pretend = (detail: string): Promise<Effect> => Promise.resolve({ outcome: 'done', detail });

/** Tools answer as if they had acted, so that the model goes on as it really would. Its launches add up. */
function pretendWorld(
  fleet: RehearsalFleet,
  { snapshot, settings }: FleetView,
  { situation, pending, notes, memory }: Opening,
): World {
  const isInstructed = pending.some(isOrder);
  const added: Offer[] = [];
  const wouldPass = (offer: Offer, ceiling: number | undefined): boolean =>
    ceiling !== undefined && projectedWith(snapshot, [...added, offer]) > ceiling;
  let usage = agentUsage(snapshot, settings);
  return {
    ...fleet,
    noteShown: async () => {},
    async launch(order) {
      const rental = { offer: await fleet.checkLaunch(order), bid_dph: order.bidDph };
      const refusal = refuseLaunch(usage, termsOf(rental), settings, 'agent');
      if (refusal !== null)
        throw new DroverError('refused', `Cannot launch offer ${order.offerId}: ${refusal.reason}.`);
      if (wouldPass(rental.offer, ceilingFor(order, situation, isInstructed)))
        return { ...(await ask(`Launch ${describeOffer(rental)}`)), is_out_of_bounds: true };
      added.push(rental.offer);
      usage = afterLaunch(usage, termsOf(rental), settings);
      return pretend(`Launched ${describeOffer(rental)}`);
    },
    async change(change, what) {
      await fleet.checkChange(change);
      const { verb, past } = changeVerbs[change.tool];
      if (change.tool === 'propose_settings') return ask(`${verb} ${what}`);
      const unparked = snapshot.instances.find(({ uuid }) => change.tool === 'unpark_instance' && uuid === change.uuid);
      if (unparked !== undefined) {
        if (wouldPass(unparked.offer, ceilingFor(unparked, situation, isInstructed)))
          return { ...(await ask(`${verb} ${what}`)), is_out_of_bounds: true };
        added.push(unparked.offer);
        usage = afterUnpark(usage, unparked);
      }
      return pretend(`${past} ${what}`);
    },
    alert: (message) => pretend(`Alerted the operator: ${message}`),
    note: (text) => pretend(notedPrefix + text),
    removeNote(id) {
      checkRemoval({ notes, memory }, id, isInstructed);
      return pretend(`Removed note ${id}`);
    },
  };
}

/** A run in memory, with the prompt, the tools and the loop of a real one. Nothing is stored or changed. */
export class Rehearsal {
  readonly exchanges: ChatMessage[] = [];
  readonly actions: AgentAction[] = [];
  readonly tokens: TokenCount = { prompt: 0, completion: 0 };
  llmCalls = 0;
  /** The first thing that an answer claimed and no call had done. */
  falseClaim: string | null = null;
  private parts: TurnParts;
  private readonly world: World;

  constructor(opening: Opening, fleet: RehearsalFleet, view: FleetView) {
    this.parts = firstTurn(opening);
    this.world = pretendWorld(fleet, view, opening);
  }

  get answer(): string {
    return this.exchanges.findLast(({ role }) => role === 'assistant')?.content ?? '';
  }

  async call(call: ToolCall): Promise<string> {
    const resultTokens = tokenShare('work', roomFor(this.parts, Date.now()));
    const { content, action } = await runTool(call, { world: this.world, resultTokens }, this.actions);
    if (action !== null) this.actions.push(action);
    return content;
  }

  play(llm: Llm, signal?: AbortSignal): Promise<LoopEnding> {
    const call = async ({ id }: { id: string }): Promise<void> => {
      for (const asked of callsIn(this.exchanges).filter((each) => each.id === id)) {
        this.exchanges.push({ role: 'tool', toolCallId: id, content: await this.call(asked) });
      }
    };
    return runToolLoop(
      { ask: (step) => this.ask(llm, step, signal), call, sleep },
      this.parts.settings.agent_max_steps,
    );
  }

  private async ask(llm: Llm, step: number, signal?: AbortSignal): Promise<Turn> {
    const parts = { ...this.parts, turnId: `rehearsal/step-${step}`, exchanges: this.exchanges, actions: this.actions };
    const replied = await takeTurn(parts, { llm, nowMs: Date.now, signal });
    if (!('messages' in replied)) return replied.turn;
    this.parts = { ...parts, state: { ...parts.state, promptLimits: replied.promptLimits } };
    this.exchanges.push(...replied.messages);
    if (replied.turn.kind !== 'calls') this.falseClaim ??= falseClaimIn(this.answer, this.actions);
    this.llmCalls += 1;
    this.tokens.prompt += replied.usage.prompt;
    this.tokens.completion += replied.usage.completion;
    return replied.turn;
  }
}
