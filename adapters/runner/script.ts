import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The runner as one script: `runner.sh` with each `source` line replaced by its file, and the market's own functions. */
export function assembleRunner(runnerDir: string, marketScript: string): string {
  const read = (name: string): string => readFileSync(join(runnerDir, name), 'utf8').replaceAll('\r\n', '\n');
  return read('runner.sh')
    .replace(/^# The market's own .* go here\.$/m, () => marketScript)
    .replace(/^source ".*\/([\w-]+\.sh)"$/gm, (_line, name: string) => read(name));
}

/** The first line tells the runner that this came from drover, and not from a proxy's error page. */
export const commandScript = (command: string): string => `#!/usr/bin/env bash\n${command}\n`;
