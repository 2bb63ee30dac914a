import { ApiError, DroverClient, type RequestOptions } from '../../api/client.js';
import { readClientEnvironment } from '../../workers/client-environment.js';
import { plainLines } from './output.js';

function adviceFor({ status, message }: ApiError): string | null {
  if (status === 401)
    return 'Set DROVER_TOKEN, in the environment or .env, to the token that drover was started with, or to a named one.';
  if (status !== 0) return null;
  return message.startsWith('No answer')
    ? 'The request may still take effect. Check with: drover status'
    : 'Start it with "drover up", or set VAST_MANAGER_URL to where it listens.';
}

class TerminalClient extends DroverClient {
  override async request<T>(
    method: Parameters<DroverClient['request']>[0],
    path: string,
    options?: RequestOptions,
  ): Promise<T> {
    try {
      return await super.request<T>(method, path, options);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const advice = adviceFor(error);
      throw new ApiError(error.status, plainLines(advice === null ? error.message : `${error.message}\n${advice}`));
    }
  }
}

/** The operator API that the environment names. Its errors are safe to print, and say what to try. */
export function connect(): DroverClient {
  const { managerUrl, token } = readClientEnvironment();
  return new TerminalClient({ url: managerUrl, token, headers: { 'user-agent': 'drover-cli' } });
}
