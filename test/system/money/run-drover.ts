import { execFile } from 'node:child_process';
import { createRequire } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';

const loader = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href;
const entry = fileURLToPath(new URL('../../../scripts/drover.ts', import.meta.url));

/** Runs the command without a terminal, with only these variables, and away from any `.env` of the checkout. */
export function runDrover(
  env: Record<string, string>,
  ...args: string[]
): Promise<{ code: number | null; stdout: string; stderr: string }> {
  return new Promise((resolve) => {
    const options = { env: { ...env, NO_COLOR: '1' }, cwd: env.DROVER_DATA_DIR };
    const child = execFile(process.execPath, ['--import', loader, entry, ...args], options, (_, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr }),
    );
  });
}
