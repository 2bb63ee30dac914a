import type { Command } from 'commander';
import { register as backup } from './backup.js';
import { register as init } from './init.js';
import { register as panic } from './panic.js';
import { register as restore } from './restore.js';
import { register as sim } from './sim.js';
import { register as spend } from './spend.js';

/** Every subcommand's `register`, in the order of `drover --help`. */
export const commands: ((program: Command) => void)[] = [spend, panic, sim, init, backup, restore];
