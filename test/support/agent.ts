import { expect } from 'vitest';
import type { AgentRun } from '../../domain/agent/views.js';
import { type Call, currentRun, type Script } from '../../sim/llm/index.js';
import { eventually, type TestFleet } from './fleet.js';

export const says =
  (text: string): Script =>
  () => ({ text });

/** Makes these calls, then answers. */
export const calls =
  (...made: Call[]): Script =>
  (request) =>
    currentRun(request).results.length === 0 ? { calls: made } : { text: 'Done.' };

export const launchCall = (offer_id: unknown): Call => ({
  name: 'launch_instance',
  arguments: { offer_id, reason: 'test' },
});

/** Waits until nothing is pending and no run is going on. Answers with the last run. */
export function atRest(fleet: TestFleet): Promise<AgentRun> {
  return eventually(async () => {
    const status = await fleet.api.agent();
    expect(status).toMatchObject({ pending_notifications: 0, current_run: null, last_run: expect.anything() });
    return status.last_run as AgentRun;
  });
}

/** The run that read this message, while the LLM follows `script`. */
export async function answerTo(fleet: TestFleet, text: string, script: Script): Promise<AgentRun> {
  await atRest(fleet);
  fleet.llm?.use(script);
  const { run } = await fleet.api.say(text, 60);
  if (run === null) throw new Error(`No run read "${text}".`);
  return run;
}

/** The briefing and the tool results of the LLM's last request. */
export function lastAsked(fleet: TestFleet): ReturnType<typeof currentRun> {
  const request = fleet.llm?.requests.at(-1);
  if (request === undefined) throw new Error('The LLM has not been asked.');
  return currentRun(request);
}

/** A script that holds its first request until `release`. */
export function held(then: Script): { script: Script; asked: Promise<void>; release(): void } {
  let [onAsked, release] = [() => {}, () => {}];
  const asked = new Promise<void>((resolve) => {
    onAsked = resolve;
  });
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  const script: Script = async (request) => {
    onAsked();
    await released;
    return then(request);
  };
  return { script, asked, release };
}

export const agentHandle = ({ ctx: { temporal } }: TestFleet) =>
  temporal.client.workflow.getHandle(temporal.names.agent);
