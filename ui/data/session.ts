import { DroverClient } from '../../api/client.js';
import { basePath, storageKey } from './base-path.js';

const tokenKey = storageKey('token');
const token = localStorage.getItem(tokenKey);

export const client = new DroverClient({ url: location.origin + basePath, token });
export const isSignedIn = token !== null;

/** Keeps the token only if drover accepts it. */
export async function signIn(typed: string): Promise<void> {
  const candidate = typed.trim();
  if (/[^\x20-\x7e]/.test(candidate)) throw new Error('A token has only ASCII letters, digits and punctuation.');
  await new DroverClient({ url: location.origin + basePath, token: candidate }).changes();
  localStorage.setItem(tokenKey, candidate);
  location.reload();
}

/** The tabs of a browser sign in and out together. One that slept through the event looks when it is shown again. */
export function followOtherTabs(): void {
  for (const event of ['storage', 'pageshow', 'visibilitychange']) {
    addEventListener(event, () => localStorage.getItem(tokenKey) === token || location.reload());
  }
}

export function signOut(): void {
  localStorage.removeItem(tokenKey);
  location.reload();
}
