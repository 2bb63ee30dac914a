import { setTimeout as sleep } from 'node:timers/promises';
import { tokenShare } from '../../domain/agent/budget.js';
import type { ChatMessage, Llm, ToolCall } from '../../domain/agent/llm.js';
import { describeMachine, describeOffer, machineVerbs } from '../../domain/agent/proposal.js';
import { type LoopEnding, runToolLoop, type Turn } from '../../domain/agent/tool-loop.js';
import { roomFor, type TurnParts, takeTurn } from '../../domain/agent/turn.js';
import type { AgentAction, MachineTool, TokenCount } from '../../domain/agent/views.js';
import { refuseLaunch } from '../../domain/budget/guard.js';
import { afterLaunch, afterUnpark, agentUsage } from '../../domain/budget/usage.js';
import { DroverError } from '../../domain/errors.js';
import type { Instance } from '../../domain/instance/instance.js';
import { type Offer, termsOf } from '../../domain/market/offer.js';
import { runTool, toolSpecs } from './tools/index.js';
import type { Effect, FleetView, LaunchOrder, World } from './tools/tool.js';
import { callsIn } from './transcript.js';

/** What a rehearsal reads, and the checks that a real launch or stop would meet. Each throws its refusal. */
export interface RehearsalFleet extends Pick<World, 'look' | 'hosts' | 'health'> {
  checkLaunch(order: LaunchOrder): Promise<Offer>;
  checkChange(tool: MachineTool, instance: Instance): Promise<unknown>;
}

export type Opening = Omit<TurnParts, 'turnId' | 'tools' | 'exchanges' | 'actionLines'>;

export const firstTurn = (opening: Opening): TurnParts => ({
  ...opening,
  turnId: 'rehearsal/step-1',
  tools: toolSpecs,
  exchanges: [],
  actionLines: [],
});

const pretend = (detail: string): Promise<Effect> => Promise.resolve({ outcome: 'done', detail });

/** Tools answer as if they had acted, so that the model goes on as it really would. Its launches add up. */
function pretendWorld(fleet: RehearsalFleet, { snapshot, settings }: FleetView): World {
  let usage = agentUsage(snapshot, settings);
  return {
    ...fleet,
    noteShown: async () => {},
    async launch(order) {
      const rental = { offer: await fleet.checkLaunch(order), bid_dph: order.bidDph };
      const refusal = refuseLaunch(usage, termsOf(rental), settings, 'agent');
      if (refusal !== null)
        throw new DroverError('refused', `Cannot launch offer ${order.offerId}: ${refusal.reason}.`);
      usage = afterLaunch(usage, termsOf(rental), settings);
      return pretend(`Launched ${describeOffer(rental)}`);
    },
    async change(tool, instance) {
      const { past, isDone } = machineVerbs[tool];
      if (isDone(instance)) throw new DroverError('refused', `${instance.label} is ${instance.state} already.`);
      await fleet.checkChange(tool, instance);
      if (tool === 'unpark_instance') usage = afterUnpark(usage, instance);
      return pretend(`${past} ${describeMachine(instance)}`);
    },
    alert: (message) => pretend(`Alerted the operator: ${message}`),
    note: (text) => pretend(`Noted: ${text}`),
  };
}

/** A run in memory, with the prompt, the tools and the loop of a real one. Nothing is stored or changed. */
export class Rehearsal {
  readonly exchanges: ChatMessage[] = [];
  readonly actions: AgentAction[] = [];
  readonly tokens: TokenCount = { prompt: 0, completion: 0 };
  llmCalls = 0;
  private parts: TurnParts;
  private readonly world: World;

  constructor(opening: Opening, fleet: RehearsalFleet, view: FleetView) {
    this.parts = firstTurn(opening);
    this.world = pretendWorld(fleet, view);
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
    const actionLines = this.actions.map(({ detail }) => detail);
    const parts = { ...this.parts, turnId: `rehearsal/step-${step}`, exchanges: this.exchanges, actionLines };
    const replied = await takeTurn(parts, { llm, nowMs: Date.now, signal });
    if (!('messages' in replied)) return replied.turn;
    this.parts = { ...parts, state: { ...parts.state, promptLimits: replied.promptLimits } };
    this.exchanges.push(...replied.messages);
    this.llmCalls += 1;
    this.tokens.prompt += replied.usage.prompt;
    this.tokens.completion += replied.usage.completion;
    return replied.turn;
  }
}
