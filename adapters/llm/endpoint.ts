import { DroverError } from '../../domain/errors.js';

export interface Endpoint {
  /** Without its query, which may hold a secret. */
  baseUrl: string;
  query: Record<string, string>;
  apiKey: string | null;
}

function keyOf(typed: string | null): string | null {
  const key = typed?.trim().replace(/^Bearer\s+/i, '') || null;
  if (key === null || /^[ -~]+$/.test(key)) return key;
  throw new DroverError('invalid', 'AGENT_LLM_API_KEY must be one line of printable ASCII. Paste it again.');
}

/** Takes the address as people paste it. A bare host means its `/v1`. */
export function endpointOf(baseUrl: string, apiKey: string | null): Endpoint {
  const url = URL.canParse(baseUrl) ? new URL(baseUrl) : null;
  if (url === null || !['http:', 'https:'].includes(url.protocol)) {
    throw new DroverError('invalid', 'AGENT_LLM_BASE_URL must be an http or https URL, like http://localhost:8000/v1.');
  }
  if (url.username !== '' || url.password !== '') {
    throw new DroverError('invalid', 'AGENT_LLM_BASE_URL may not hold a user or password. Use AGENT_LLM_API_KEY.');
  }
  const path = (url.pathname.replace(/\/+$/, '') || '/v1').replace(/\/(?:chat\/completions|models)$/, '');
  return { baseUrl: url.origin + path, query: Object.fromEntries(url.searchParams), apiKey: keyOf(apiKey) };
}

/** Servers quote a wrong key back. A placeholder such as `x` or `none` is left, or it would be cut out of words. */
export function redact(text: string, { apiKey, query }: Endpoint): string {
  return [apiKey ?? '', ...Object.values(query)]
    .filter((secret) => secret.length > 4)
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret)])
    .reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text);
}
