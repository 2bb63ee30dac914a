import type { Command } from 'commander';

/** Every subcommand's `register`, in the order of `drover --help`. */
export const commands: ((program: Command) => void)[] = [];
