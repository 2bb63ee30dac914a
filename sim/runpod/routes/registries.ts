import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Reply } from '../../market/faults.js';
import type { MarketState } from '../market-state.js';
import { type Call, noContent, ok, problem, readAs } from '../wire.js';

const text = z.string().min(1);
const registryBody = z.strictObject({ name: text, username: text, password: text });

export const listRegistries = ({ records }: MarketState): Reply =>
  ok({ registries: records.registries.map(({ id, name }) => ({ id, name })) });

export function createRegistry(marketState: MarketState, { body }: Call): Reply {
  const { registries } = marketState.records;
  const registry = { ...readAs(registryBody, body), id: `reg${randomBytes(10).toString('hex')}` };
  if (registries.some(({ name }) => name === registry.name))
    return problem(400, 'a registry with this name already exists');
  registries.push(registry);
  marketState.emit('change', null);
  return ok({ id: registry.id, name: registry.name }, 201);
}

export function deleteRegistry(marketState: MarketState, { id }: Call): Reply {
  const { records } = marketState;
  if (!records.registries.some((each) => each.id === id)) return problem(404, 'registry not found');
  if (marketState.live().some(({ registry }) => registry === id)) return problem(400, 'a pod uses this registry');
  records.registries = records.registries.filter((each) => each.id !== id);
  marketState.emit('change', null);
  return noContent;
}
