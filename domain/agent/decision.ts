import { tookEffect } from './account.js';
import type { ProposedCall } from './proposal.js';
import type { LlmFailure } from './tool-loop.js';
import type { AgentAction } from './views.js';

// What a run's actions say about the proposal that it was given.

type Proposal = readonly ProposedCall[];
type Actions = readonly AgentAction[];

/** What a call is for, whatever its reason. */
export const aimOf = ({ reason: _reason, copy, bid_dph, ...aim }: Record<string, unknown>): string =>
  JSON.stringify([aim, copy || 1, bid_dph || null]).replaceAll('"', '');

/** Another offer or machine in the place of the proposed one counts. One that waits for approval as out of bounds does not. */
export const isFollowed = (proposal: Proposal, actions: Actions): boolean =>
  proposal.some((call) =>
    actions.some((action) => action.tool === call.tool && tookEffect(action) && !action.is_out_of_bounds),
  );

/** drover refused a call that was made as proposed. One that the model had spoilt says nothing about the proposal. */
export const metRefusal = (proposal: Proposal, actions: Actions): boolean =>
  actions.some(
    (action) =>
      action.outcome === 'refused' &&
      proposal.some((call) => call.tool === action.tool && aimOf(call.arguments) === aimOf(action.arguments)),
  );

/** The model has neither followed the proposal, nor tried to, nor declined it. */
export const isUndecided = (proposal: Proposal, actions: Actions): boolean =>
  !isFollowed(proposal, actions) &&
  !metRefusal(proposal, actions) &&
  !actions.some(({ tool, outcome }) => outcome === 'withheld' || (tool === 'decline' && outcome === 'done'));

/** A model that acted beside an open proposal and then failed has decided no more than one that only talked. */
export const asIndecision = (failure: LlmFailure): LlmFailure => ({ ...failure, isIndecision: true });

export const indecision: LlmFailure = {
  error: "It neither made the planner's proposed calls nor declined them.",
  retryAfterMs: null,
  isIndecision: true,
};
