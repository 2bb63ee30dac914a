const session = 'the session key of "vastai tfa login"';

/** The first that fits counts. Vast sends these under 401 or 404, so the words decide. */
const faults: [complaint: RegExp, remedy: string][] = [
  [
    /two.?factor|\b2fa\b/i,
    `Vast wants a two-factor login. Set VAST_API_KEY to a key that you make in its console while logged in with two factors, or ask Vast's support to lift this. Avoid ${session}: it expires, and nothing can be destroyed then.`,
  ],
  [
    /session expired/i,
    `VAST_API_KEY has expired, as ${session} does. Replace it with a key from Vast's console. A renewed VAST_API_KEY_FILE needs no restart.`,
  ],
  [/auth_error|invalid (user|api) key|requires login/i, "Check VAST_API_KEY, or make a new key in Vast's console."],
];

export const permissionRemedy = "Check VAST_API_KEY and its permissions in Vast's console.";

/** What to do about the key, or null when the reply does not blame it. */
export const keyRemedyFor = (status: number, complaint: string): string | null =>
  faults.find(([pattern]) => pattern.test(complaint))?.[1] ?? (status === 401 ? permissionRemedy : null);
