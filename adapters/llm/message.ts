import { isObject, type JsonObject, listOf, objectOf, parseJson, storable, without } from './json.js';
import { splitThinking } from './markup.js';

/** A call as it came, unchecked. */
export interface SentCall {
  id: unknown;
  name: unknown;
  arguments: unknown;
  /** Those that the protocol does not know. */
  fields: JsonObject;
}

export interface SentMessage {
  content: string;
  reasoning: string;
  calls: SentCall[];
  /** Those that the protocol does not know. `content` holds the parts that are thoughts. */
  fields: JsonObject;
}

const messageFields = [
  'role',
  'name',
  'content',
  'refusal',
  'reasoning',
  'tool_calls',
  'function_call',
  'annotations',
  'audio',
];
const argumentFields = ['arguments', 'parameters', 'input', 'args'];
const callFields = ['id', 'index', 'type', 'function', 'name', ...argumentFields];

const isThought = (part: JsonObject): boolean =>
  part.thought === true || /thinking|reasoning/.test(JSON.stringify(part.type ?? ''));

/** A text, or the texts in a list of parts. Mistral nests such a list in a part. */
function textOf(value: unknown, depth = 0): string {
  if (typeof value === 'string') return storable(value);
  if (depth > 4) return '';
  if (Array.isArray(value)) return value.map((part) => textOf(part, depth + 1)).join('');
  return isObject(value) ? textOf(value.text ?? value.thinking ?? value.summary ?? value.refusal, depth + 1) : '';
}

const partsOf = ({ content }: JsonObject): JsonObject[] =>
  [content].flat().map((part) => (isObject(part) ? part : { text: part }));

/** Wherever they stand. A server that fills two of these places repeats itself, so the first counts. */
function callsIn(message: JsonObject): SentCall[] {
  const { tool_calls: sent, function_call: legacy } = message;
  const listed = typeof sent === 'string' ? parseJson(sent) : sent;
  const isCall = (entry: unknown): boolean => Boolean(objectOf(entry).function ?? objectOf(entry).name);
  const places = [listOf(listed), [listed].filter(isCall), [legacy].filter(isCall), partsOf(message).filter(isCall)];
  return (places.find((entries) => entries.length > 0) ?? []).map(objectOf).map((entry) => {
    const called = objectOf(entry.function ?? entry);
    const given = argumentFields.map((field) => called[field]).find((value) => value != null);
    return { id: entry.id, name: called.name, arguments: given, fields: without(entry, callFields) };
  });
}

/** What the model said, in whichever shape the server put it. Several messages are pieces of one. */
export function readMessage(pieces: readonly JsonObject[]): SentMessage {
  const all = (read: (piece: JsonObject) => string): string => pieces.map(read).filter(Boolean).join('\n');
  const thoughts = pieces.flatMap(partsOf).filter(isThought);
  const { thinking, answer } = splitThinking(
    all((piece) => textOf(partsOf(piece).filter((part) => !isThought(part))) || textOf(piece.refusal)),
  );
  const reasoning = all(
    (piece) => textOf(piece.reasoning) || textOf(piece.reasoning_content) || textOf(piece.reasoning_details),
  );
  const fields = pieces
    .flatMap((piece) => Object.entries(without(piece, messageFields)))
    .filter(([, value]) => value !== null);
  return {
    content: answer,
    reasoning: `${reasoning || textOf(thoughts)}\n${thinking}`.trim(),
    calls: pieces.flatMap(callsIn),
    fields: { ...Object.fromEntries(fields), content: thoughts },
  };
}
