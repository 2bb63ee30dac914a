import { Variables } from './variables.js';

export interface ClientEnvironment {
  /** Without a trailing slash. */
  managerUrl: string;
  token: string | null;
}

const defaultManagerUrl = 'http://127.0.0.1:1236';

/** What the client commands need, and no more: they must start quickly, whatever is wrong with the other variables. */
export function readClientEnvironment(env: NodeJS.ProcessEnv = process.env, cwd = process.cwd()): ClientEnvironment {
  return clientEnvironmentOf(new Variables(env, cwd));
}

export const managerUrlOf = (variables: Variables): string =>
  (variables.url('VAST_MANAGER_URL', ['http', 'https'], defaultManagerUrl) ?? defaultManagerUrl).replace(/\/+$/, '');

export function clientEnvironmentOf(variables: Variables): ClientEnvironment {
  return { managerUrl: managerUrlOf(variables), token: variables.token('DROVER_TOKEN') };
}
