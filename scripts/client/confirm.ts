import { createInterface } from 'node:readline';
import { DroverError } from '../../domain/errors.js';

export interface YesOption {
  yes?: boolean;
}

/** Returns only on a yes, typed or given as `--yes`. It asks on stderr, so that stdout stays the command's result. */
export async function confirm(question: string, { yes = false }: YesOption): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) {
    throw new DroverError('refused', 'Nothing was changed: there is no terminal to ask on. To go ahead, add --yes.');
  }
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    prompt.once('close', () => resolve('')).question(`${question} [y/N] `, resolve);
  });
  prompt.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new DroverError('refused', 'Nothing was changed.');
}
