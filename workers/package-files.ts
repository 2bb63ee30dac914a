import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const isCompiled = import.meta.url.endsWith('.js');

export const packageRoot = fileURLToPath(new URL(isCompiled ? '../..' : '..', import.meta.url));
export const workflowBundlePath = join(packageRoot, 'dist', 'workflow-bundle.js');
export const uiDir = join(packageRoot, 'dist', 'ui');
export const runnerDir = join(packageRoot, 'runner');

export function readManifest(): { version: string; description: string } {
  return JSON.parse(readFileSync(join(packageRoot, 'package.json'), 'utf8'));
}
