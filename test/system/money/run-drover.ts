import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { packageRoot } from '../../../workers/package-files.js';

const entry = join(packageRoot, 'bin/drover.js');

/** Runs the built command without a terminal, with only these variables, and away from any `.env` of the checkout. */
export function runDrover(
  env: Record<string, string>,
  ...args: string[]
): Promise<{ code: number | null; stdout: string; stderr: string }> {
  return new Promise((resolve) => {
    const options = { env: { ...env, NO_COLOR: '1' }, cwd: env.DROVER_DATA_DIR };
    const child = execFile(process.execPath, [entry, ...args], options, (_, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr }),
    );
  });
}
