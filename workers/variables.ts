import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { parse } from 'dotenv';
import { DroverError, messageOf } from '../domain/errors.js';
import { oneLine } from '../domain/format.js';

type Values = Record<string, string | undefined>;

export const invalidVariable = (message: string): DroverError => new DroverError('invalid', message);

/** The process's variables over those of `.env`. An empty value counts as unset, and hides the one in `.env`. */
export class Variables {
  readonly dotEnvNames: string[];
  /** Every secret handed out so far. It grows when a file is read again. */
  readonly secrets: string[] = [];
  /** What is amiss, but stops nothing. */
  readonly warnings: string[] = [];
  private readonly values: Values;

  constructor(
    private readonly env: Values,
    readonly cwd: string,
    /** For `drover panic`: a problem that has a way round is only a warning. */
    private readonly isLenient = false,
  ) {
    const dotEnv = this.readDotEnv(resolve(cwd, '.env'));
    this.dotEnvNames = Object.keys(dotEnv);
    this.values = { ...dotEnv, ...Object.fromEntries(Object.entries(env).filter(([, value]) => value !== undefined)) };
  }

  names(prefix: string): string[] {
    return Object.keys(this.values).filter((name) => name.startsWith(prefix) && this.text(name) !== null);
  }

  /** Every variable that is set, as it was given. */
  entries(): [string, string][] {
    return Object.entries(this.values).flatMap(([name, value]) => (value ? [[name, value]] : []));
  }

  text(name: string): string | null {
    return this.values[name]?.trim() || null;
  }

  /** `NAME`, or the contents of the file that `NAME_FILE` names. */
  secret(name: string): string | null {
    const value = this.valueOrFile(name);
    if (value !== null) this.hide(value);
    return value;
  }

  hide(secret: string): void {
    if (!this.secrets.includes(secret)) this.secrets.push(secret);
  }

  /** A secret that travels in an HTTP header. */
  token(name: string): string | null {
    const value = this.secret(name);
    if (value === null || /^[\x21-\x7e]+$/.test(value)) return value;
    throw invalidVariable(`${name} must be one word of printable ASCII, without spaces or line breaks.`);
  }

  /** Reads a token's file again. Null while the file is missing or holds no token, as it may while it is replaced. */
  renewedToken(name: string): string | null {
    try {
      // A second read of a named pipe would wait for ever.
      const path = this.text(`${name}_FILE`);
      return path !== null && statSync(resolve(this.cwd, path)).isFile() ? this.token(name) : null;
    } catch {
      return null;
    }
  }

  /** A URL may hold a password, so it can come from a file too, and no error repeats it. */
  url(name: string, protocols: string[], example: string): string | null {
    const value = this.valueOrFile(name);
    if (value === null) return null;
    // Postgres takes a URL without a host for a unix socket, which the URL standard does not.
    const parseable = value.replace(/^(postgres\w*:\/\/[^/]*@)\//, '$1localhost/');
    const url = URL.canParse(parseable) ? new URL(parseable) : null;
    if (url === null || !protocols.includes(url.protocol.slice(0, -1))) {
      const starts = protocols.map((protocol) => `${protocol}://`).join(' or ');
      throw invalidVariable(
        `${name} must be a URL that starts with ${starts}, such as ${example}. Percent-encode any # / ? in a password.`,
      );
    }
    for (const secret of secretsIn(url)) this.hide(secret);
    return value;
  }

  choice<const T extends string>(name: string, allowed: readonly [T, ...T[]]): T {
    const value = this.text(name) ?? allowed[0];
    const chosen = allowed.find((option) => option === value.toLowerCase());
    if (chosen === undefined) this.complain(this.refusal(name, allowed.join(' or ')), `Taking ${allowed[0]}.`);
    return chosen ?? allowed[0];
  }

  /** The error for a variable that is not a secret. */
  refusal(name: string, allowed: string): DroverError {
    return invalidVariable(`${name} must be ${allowed}, not "${oneLine(this.text(name) ?? '', 80)}".`);
  }

  private valueOrFile(name: string): string | null {
    const fileName = `${name}_FILE`;
    const [value, path] = [this.text(name), this.text(fileName)];
    if (path === null) return value;
    if (value !== null) {
      const valueIsFromProcess = name in this.env;
      const isTie = valueIsFromProcess === fileName in this.env;
      if (isTie) this.complain(invalidVariable(`Set ${name} or ${fileName}, not both.`), `Taking ${name}.`);
      if (valueIsFromProcess || isTie) return value;
    }
    return readSecretFile(fileName, resolve(this.cwd, path));
  }

  private readDotEnv(path: string): Values {
    try {
      return parse(quoteInnerHashes(decodeText(readFileSync(path))));
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code !== 'ENOENT' && code !== 'EISDIR') {
        const problem = `Cannot read ${path}: ${messageOf(error)}.`;
        if (this.isLenient && !this.env.DROVER_FLEET?.trim())
          throw invalidVariable(
            `${problem} It may name the fleet. To go on without it, set DROVER_FLEET, as in DROVER_FLEET=default.`,
          );
        this.complain(invalidVariable(problem), 'Going on without it.');
      }
      return {};
    }
  }

  private complain(problem: DroverError, wayRound: string): void {
    if (!this.isLenient) throw problem;
    this.warnings.push(`${problem.message} ${wayRound}`);
  }
}

function secretsIn(url: URL): string[] {
  const inQuery = [...url.searchParams].filter(([key]) => /pass|token|key|secret/i.test(key)).map(([, value]) => value);
  const decoded = new URLSearchParams(`p=${url.password.replace(/[+&]/g, encodeURIComponent)}`).get('p') ?? '';
  return [url.password, decoded, ...inQuery].filter((secret) => secret !== '');
}

function readSecretFile(name: string, path: string): string {
  let text: string;
  try {
    text = decodeText(readFileSync(path)).trim();
  } catch (error) {
    // The path stays out of the message: a secret pasted into NAME_FILE by mistake would be printed.
    throw invalidVariable(`${name} must name a readable file (${(error as NodeJS.ErrnoException).code}).`);
  }
  if (text === '') throw invalidVariable(`${name} names an empty file.`);
  return text;
}

/** dotenv would cut `TOKEN=ab#cd` short at the `#`. As in a shell, only a `#` after a space starts a comment. */
function quoteInnerHashes(text: string): string {
  const unquoted = /^([ \t]*(?:export +)?\w+[ \t]*=[ \t]*)([^\s'"`#].*?)(?=[ \t]*$|[ \t]+#)/gm;
  return text.replace(unquoted, (line, start: string, value: string) => {
    const quote = ["'", '`'].find((mark) => !value.includes(mark));
    return value.includes('#') && quote !== undefined ? start + quote + value + quote : line;
  });
}

/** UTF-8 or UTF-16, told apart by the first two bytes: a BOM, or the zero byte of an ASCII character in UTF-16. */
export function encodingOf([first, second]: Uint8Array): 'utf-8' | 'utf-16le' | 'utf-16be' {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  return (first === 0xfe && second === 0xff) || first === 0 ? 'utf-16be' : 'utf-8';
}

/** Text as editors save it: UTF-8 or UTF-16, with or without a BOM, with any line ending. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes).replace(/\r\n?/g, '\n');
}
