import { type TestContext, vi } from 'vitest';
import { identityScript, selfDestructScript } from '../../../adapters/vast/self-destruct.js';
import { bootstrapScript } from '../../../domain/instance/bootstrap.js';
import { defaultSettings } from '../../../domain/schemas/settings/index.js';
import { offerRow, startMarket } from '../../../sim/vast/index.js';
import { Container } from '../../support/container.js';
import { type Commands, NodeStandIn } from './node-stand-in.js';

export const until = (condition: () => unknown): Promise<unknown> =>
  vi.waitUntil(condition, { timeout: 80_000, interval: 50 });

export const idle = 'echo $$ >>starts; sleep 600';

export const todaysBootstrap = (origin: string) =>
  bootstrapScript({ ...defaultSettings, orphan_timeout: 2 }, selfDestructScript(origin));

export async function rent({ onTestFinished }: TestContext, commands: Commands, env = {}, bootstrap = todaysBootstrap) {
  const market = await startMarket({ offers: [offerRow({ id: 1 })], machines: 'manual' });
  const node = await new NodeStandIn(
    { bench: 'echo 50', run: idle, ...commands },
    `${selfDestructScript(market.url)}\n${identityScript}`,
  ).start();
  const request = { method: 'PUT', headers: { authorization: 'Bearer key' }, body: '{"image":"x"}' };
  await fetch(`${market.url}/api/v0/asks/1/`, request);
  const [rental] = market.live();
  if (rental === undefined) throw new Error('Nothing was rented.');
  const container = new Container(bootstrap(market.url), {
    ...node.variables,
    CONTAINER_ID: String(rental.id),
    CONTAINER_API_KEY: rental.apiKey,
    ...env,
  });
  onTestFinished(async () => {
    await container.remove();
    node.close();
    await market.close();
  });
  return { node, market, rental, container };
}
