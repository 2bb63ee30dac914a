import type { Command } from 'commander';
import { register as sim } from './sim.js';

/** Every subcommand's `register`, in the order of `drover --help`. */
export const commands: ((program: Command) => void)[] = [sim];
