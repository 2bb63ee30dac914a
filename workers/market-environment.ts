import { basename } from 'node:path';
import { messageOf } from '../domain/errors.js';
import { type MarketName, marketNames } from '../domain/market/markets.js';
import { invalidVariable, type Variables } from './variables.js';

/** How to reach one market. `renewedKey` reads the key's `_FILE` again. */
export interface MarketAccess {
  origin: string;
  apiKey: string | null;
  renewedKey?(): string | null;
  pacing: boolean;
  /** For `drover panic`: what is wrong with its variables, for which it counts as having no key. */
  problem?: string;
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

function accessOrProblem(variables: Variables, name: MarketName, usualPacing = true): MarketAccess {
  try {
    return accessOf(variables, name, usualPacing);
  } catch (error) {
    return { origin: marketVariables[name].origin, apiKey: null, pacing: usualPacing, problem: messageOf(error) };
  }
}

/** With `isLenient`, a mistake in one market's variables leaves the others usable. */
export function marketEnvironmentOf(variables: Variables, isLenient = false): MarketEnvironment {
  const read = isLenient ? accessOrProblem : accessOf;
  if (basename(variables.text('VAST_API_KEY_FILE') ?? '') === 'vast_tfa_key') {
    variables.warnings.push(
      'VAST_API_KEY_FILE is the session key of "vastai tfa login". It expires, and until you log in again machines bill and cannot be destroyed.',
    );
  }
  const vast = read(variables, 'vast');
  return { vast, runpod: read(variables, 'runpod', vast.pacing) };
}

/** Whether a key or an address of some market is set. */
export const namesMarket = (variables: Variables): boolean =>
  Object.values(marketVariables).some(
    ({ prefix }) => variables.token(`${prefix}_API_KEY`) !== null || variables.text(`${prefix}_URL`) !== null,
  );

export function requireMarketKey(environment: MarketEnvironment): void {
  if (marketNames.some((name) => environment[name].apiKey !== null)) return;
  const problems = marketNames.flatMap((name) => environment[name].problem ?? []);
  throw invalidVariable(
    problems.join(' ') ||
      'VAST_API_KEY is not set, and neither is RUNPOD_API_KEY. Put your key in .env (drover init writes one), or try the simulated markets with: drover demo',
  );
}
