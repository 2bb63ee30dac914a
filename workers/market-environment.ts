import { basename } from 'node:path';
import { type MarketName, marketNames } from '../domain/market/markets.js';
import { invalidVariable, type Variables } from './variables.js';

/** How to reach one market. `renewedKey` reads the key's `_FILE` again. */
export interface MarketAccess {
  origin: string;
  apiKey: string | null;
  renewedKey?(): string | null;
  pacing: boolean;
}

export type MarketEnvironment = Record<MarketName, MarketAccess>;

/** `apiPath` is what people copy with the origin by mistake. */
const marketVariables = {
  vast: { prefix: 'VAST', origin: 'https://console.vast.ai', apiPath: 'api' },
  runpod: { prefix: 'RUNPOD', origin: 'https://api.runpod.io', apiPath: 'v2' },
} satisfies Record<MarketName, object>;

function accessOf(variables: Variables, name: MarketName, usualPacing = true): MarketAccess {
  const { prefix, origin: usual, apiPath } = marketVariables[name];
  const origin = variables.url(`${prefix}_URL`, ['http', 'https'], usual)?.replace(/\/+$/, '') ?? usual;
  if (new URL(origin).pathname.split('/').includes(apiPath)) {
    throw invalidVariable(
      `${prefix}_URL must be an origin without the /${apiPath} path, such as ${new URL(origin).origin}.`,
    );
  }
  const pacing = variables.choice(`${prefix}_PACING`, usualPacing ? ['on', 'off'] : ['off', 'on']) === 'on';
  const renewedKey = (): string | null => variables.renewedToken(`${prefix}_API_KEY`);
  return { origin, apiKey: variables.token(`${prefix}_API_KEY`), renewedKey, pacing };
}

export function marketEnvironmentOf(variables: Variables): MarketEnvironment {
  if (basename(variables.text('VAST_API_KEY_FILE') ?? '') === 'vast_tfa_key') {
    variables.warnings.push(
      'VAST_API_KEY_FILE is the session key of "vastai tfa login". It expires, and until you log in again machines bill and cannot be destroyed.',
    );
  }
  const vast = accessOf(variables, 'vast');
  return { vast, runpod: accessOf(variables, 'runpod', vast.pacing) };
}

/** Whether a key or an address of some market is set. */
export const namesMarket = (variables: Variables): boolean =>
  Object.values(marketVariables).some(
    ({ prefix }) => variables.token(`${prefix}_API_KEY`) !== null || variables.text(`${prefix}_URL`) !== null,
  );

export function requireMarketKey(environment: MarketEnvironment): void {
  if (marketNames.some((name) => environment[name].apiKey !== null)) return;
  throw invalidVariable(
    'VAST_API_KEY is not set, and neither is RUNPOD_API_KEY. Put your key in .env (drover init writes one), or try the simulated markets with: drover demo',
  );
}
