export { dialects } from './dialects.js';
export * from './misbehaviours.js';
export type { Answer, Call, ChatRequest, RawReply, Script, Speech } from './protocol.js';
export { completion, currentRun, promptTokensOf, refusal } from './protocol.js';
export { reckless } from './reckless.js';
export { type SimLlm, type SimLlmOptions, startLlm } from './server.js';
export { proposalIn, standIn } from './stand-in.js';
