import { closeSync, existsSync, fstatSync, openSync, readdirSync, readSync } from 'node:fs';
import { join } from 'node:path';

const longestReadBytes = 256 * 1024;

/** The new lines of the logs in a folder. The runner ships them only after its reports, so they are read in place. */
export class LogFolder {
  private readonly offsets = new Map<string, number>();

  constructor(private readonly dir: string) {}

  sources(): string[] {
    const files = existsSync(this.dir) ? readdirSync(this.dir, { withFileTypes: true }) : [];
    return files.filter((file) => file.isFile() && file.name.endsWith('.log')).map(({ name }) => name.slice(0, -4));
  }

  /** A line that is still being written waits, unless `isLast`. A progress bar's carriage return ends one too. */
  newLines(source: string, isLast: boolean): string[] {
    const { bytes, from, skipped } = this.unread(source);
    const length = isLast ? bytes.length : Math.max(bytes.lastIndexOf('\n'), bytes.lastIndexOf('\r')) + 1;
    this.offsets.set(source, from + length);
    const lines = bytes.toString('utf8', 0, length).split('\n');
    if (skipped > 0) lines[0] = `(skipped ${skipped} bytes, which came too fast to show)`;
    return lines.filter((line) => line !== '');
  }

  private unread(source: string): { bytes: Buffer; from: number; skipped: number } {
    const file = openSync(join(this.dir, `${source}.log`), 'r');
    try {
      const [{ size }, known] = [fstatSync(file), this.offsets.get(source) ?? 0];
      // The runner empties a log that has grown too long.
      const offset = known > size ? 0 : known;
      const from = Math.max(offset, size - longestReadBytes);
      const bytes = Buffer.alloc(size - from);
      return { bytes: bytes.subarray(0, readSync(file, bytes, { position: from })), from, skipped: from - offset };
    } finally {
      closeSync(file);
    }
  }
}
