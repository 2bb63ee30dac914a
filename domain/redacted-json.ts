/** Each string is redacted once it is decoded, since JSON's escapes can hide a secret from a search of the text. */
export const parseRedacted = (json: string, redact: (text: string) => string): unknown =>
  JSON.parse(json, (_key, value: unknown) => (typeof value === 'string' ? redact(value) : value));
