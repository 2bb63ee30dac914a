import type { WireMessage } from './history.js';

/** What a server takes in place of a field of its own, on a message that another model wrote or that lost its echo. */
export interface Filler {
  /** How the server's complaint names the field. */
  field: RegExp;
  fill(message: WireMessage): WireMessage;
}

/** Google's value for calls that Gemini did not make. */
const unsigned = 'skip_thought_signature_validator';

/** OpenRouter's complaint quotes Gemini's, so it comes first. */
const fillers: Filler[] = [
  {
    field: /reasoning[_ ]details/i,
    fill(message) {
      const id = message.tool_calls?.[0]?.id;
      const detail = { type: 'reasoning.encrypted', format: 'google-gemini-v1', data: unsigned, id, index: 0 };
      return id === undefined ? message : { reasoning_details: [detail], ...message };
    },
  },
  {
    field: /thought[_ ]signature/i,
    fill(message) {
      const [first, ...rest] = message.tool_calls ?? [];
      const extra_content = { google: { thought_signature: unsigned } };
      return first === undefined ? message : { ...message, tool_calls: [{ extra_content, ...first }, ...rest] };
    },
  },
  {
    field: /reasoning[_ ]content/i,
    // Some of DeepSeek's models refuse an empty text, and want the field on answers in words too.
    fill: (message) => ({ ...message, reasoning_content: message.reasoning_content || ' ' }),
  },
];

export const fillerFor = (complaint: string): Filler | undefined =>
  /missing|passed back|preserved/i.test(complaint) ? fillers.find(({ field }) => field.test(complaint)) : undefined;
