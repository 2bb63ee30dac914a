import type { ToolSpec } from '../../domain/agent/llm.js';
import { isObject, type JsonObject, objectOf, parseJson, storable } from './json.js';

const deepestNesting = 16;

function isTooDeep(value: unknown, depth = 0): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth >= deepestNesting || Object.values(value).some((item) => isTooDeep(item, depth + 1));
}

function cleaned(value: unknown): unknown {
  if (typeof value === 'string') return storable(value);
  if (Array.isArray(value)) return value.map(cleaned);
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [storable(key), cleaned(item)]));
}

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
