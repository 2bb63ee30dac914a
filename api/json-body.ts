import { DroverError } from '../domain/errors.js';

export const nestingLimit = 32;

function isTooDeep(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth > nestingLimit || Object.values(value).some((each) => isTooDeep(each, depth + 1));
}

/** An empty body is an empty object. The parser's own message is withheld, because it quotes the body. */
export function parseJsonBody(text: string): unknown {
  const trimmed = text.trim();
  if (trimmed === '') return {};
  let value: unknown;
  try {
    value = JSON.parse(trimmed);
  } catch {
    throw new DroverError('invalid', 'The body is not valid JSON.');
  }
  if (isTooDeep(value, 1))
    throw new DroverError('invalid', `The body is nested more than ${nestingLimit} levels deep.`);
  return value;
}
