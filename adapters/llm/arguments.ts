import type { ToolSpec } from '../../domain/agent/llm.js';
import { cleaned, isObject, isTooDeep, type JsonObject, objectOf, parseJson } from './json.js';

/** XML parsers leave values as text. Only the exact JSON spelling of the declared type is converted. */
function typed(value: unknown, type: unknown): unknown {
  if (type === 'string' && Number.isSafeInteger(value)) return String(value);
  if (typeof value !== 'string') return value;
  const parsed = parseJson(type === 'boolean' ? value.toLowerCase() : value);
  const fits =
    (type === 'integer' && Number.isSafeInteger(parsed)) ||
    (type === 'number' && Number.isFinite(parsed)) ||
    (type === 'boolean' && typeof parsed === 'boolean') ||
    (type === 'array' && Array.isArray(parsed)) ||
    (type === 'object' && isObject(parsed));
  return fits ? parsed : value;
}

const decoded = (value: unknown): unknown => {
  if (typeof value !== 'string') return value;
  return value.trim() === '' ? {} : parseJson(value);
};

/** Null when they are not one whole JSON object. Broken JSON is never mended: `{"offer_id":12` may have meant 123. */
export function readArguments(sent: unknown, tool: ToolSpec | undefined): JsonObject | null {
  const value = decoded(decoded(sent ?? null));
  if (value === null) return {};
  if (!isObject(value)) return null;
  const properties = objectOf(tool?.parameters.properties);
  const converted = Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, typed(item, objectOf(properties[key]).type)]),
  );
  return isTooDeep(converted) ? null : objectOf(cleaned(converted));
}
