import { Command } from 'commander';
import { messageOf } from '../domain/errors.js';
import { readManifest } from '../workers/package-files.js';
import { commands } from './commands/index.js';

// A reader such as `head` may close the pipe early, which is no failure of drover's.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

const { description, version } = readManifest();
const program = new Command('drover')
  .description(description)
  .version(version)
  .showHelpAfterError('(add --help for usage)');
for (const register of commands) register(program);

try {
  await program.parseAsync();
} catch (error) {
  // Exits outright, because a start that failed halfway may have left a socket open.
  process.stderr.write(`${messageOf(error)}\n`, () => process.exit(1));
}
