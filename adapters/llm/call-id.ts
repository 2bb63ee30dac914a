import { createHash } from 'node:crypto';

const alphabet = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';

/** Mistral's template takes exactly nine letters and digits, and every other server takes those too. */
export const isCallId = (id: string): boolean => /^[a-zA-Z0-9]{9}$/.test(id);

export function mintCallId(seed: string, position: number): string {
  const digest = createHash('sha256').update(`${position}:${seed}`).digest();
  return Array.from(digest.subarray(0, 9), (byte) => alphabet[byte % alphabet.length]).join('');
}
