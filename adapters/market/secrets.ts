export const hidden = '[hidden]';
const pieceLength = 8;

function spellingsOf(secret: string): string[] {
  const escaped = JSON.stringify(secret).slice(1, -1);
  const asciiOnly = escaped.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return [secret, escaped, asciiOnly, new URLSearchParams({ s: secret }).toString().slice(2)];
}

const isWordCharacter = (character = ''): boolean => /[a-z0-9]/i.test(character);

/**
 * Hides `secrets` in a text that may echo our request. An echo can be cut short or escaped, so any 8 characters of a
 * secret are hidden. A shorter secret is hidden where it stands as a word.
 */
export function withoutSecrets(text: string, secrets: readonly string[]): string {
  const isSecret = new Array<boolean>(text.length).fill(false);
  for (const secret of new Set(secrets.filter((each) => each !== '').flatMap(spellingsOf))) {
    const length = Math.min(pieceLength, secret.length);
    for (let at = 0; at + length <= text.length; at++) {
      if (length < pieceLength && (isWordCharacter(text[at - 1]) || isWordCharacter(text[at + length]))) continue;
      if (secret.includes(text.slice(at, at + length))) isSecret.fill(true, at, at + length);
    }
  }
  return isSecret.map((secret, at) => (secret ? (isSecret[at - 1] ? '' : hidden) : text[at])).join('');
}
