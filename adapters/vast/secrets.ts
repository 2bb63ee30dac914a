import { hidden } from '../market/secrets.js';

/** For a host's message, which may quote the `docker run` line of a machine whose variables we no longer have. */
export const withoutAssignments = (text: string): string =>
  text.replace(/\b([A-Z][A-Z0-9_]+)=("[^"]*"|'[^']*'|\S+)/g, `$1=${hidden}`);
