import { expect, it } from 'vitest';
import { fleetForTest } from '../../support/fleet.js';

interface Operation {
  parameters?: { name: string; in: 'path' | 'query' }[];
  requestBody?: { content: Record<string, { schema: { properties?: object; required?: string[] } }> };
}

/** Beyond what 32 bits, a `Date` and 64 bits hold, and the ends of the calendar. */
const oddValues = [-1, 0.5, 2 ** 31, Number.MAX_SAFE_INTEGER, '99999999999999999999', '0000-01-01', '9999-12-31'];

it('answers an extreme number, id or date in any field of any route without failing', async () => {
  const fleet = await fleetForTest({ market: { machines: 'manual' } });
  const { uuid } = await fleet.launch();
  const { paths } = await fleet.api.request<{ paths: Record<string, Record<string, Operation>> }>(
    'GET',
    '/openapi.json',
  );
  const failures: string[] = [];
  let answered = 0;

  async function tryFields(method: string, path: string, { parameters = [], requestBody }: Operation): Promise<void> {
    const schema = Object.values(requestBody?.content ?? {})[0]?.schema;
    const inBody = Object.keys(schema?.properties ?? {}).map((name) => ({ name, in: 'body' as const }));
    for (const field of [...parameters, ...inBody]) {
      // Any text is a good value of these, and the route would then wait for a change or for the agent.
      if (['/api/changes after', '/api/agent/message wait'].includes(`${path} ${field.name}`)) continue;
      for (const value of oddValues) {
        const given = (part: string): object => (field.in === part ? { [field.name]: value } : {});
        const inPath = { instance: uuid, ...given('path') };
        const query = new URLSearchParams(given('query') as Record<string, string>);
        const url = `${path.replace(/{(\w+)}/g, (_, name) => encodeURIComponent(inPath[name] ?? 1))}?${query}`;
        const required = Object.fromEntries((schema?.required ?? []).map((name) => [name, '1']));
        const body = schema && JSON.stringify({ ...required, ...given('body') });
        const reply = await fetch(fleet.url + url, { method, body });
        const text = await reply.text();
        if (reply.status >= 500 || reply.status === 429) failures.push(`${method} ${url} ${body ?? ''}: ${text}`);
        if (reply.ok) answered += 1;
      }
    }
  }

  for (const [path, operations] of Object.entries(paths)) {
    for (const [method, operation] of Object.entries(operations))
      await tryFields(method.toUpperCase(), path, operation);
  }
  expect(failures).toEqual([]);
  expect(answered).toBeGreaterThan(30);
});
