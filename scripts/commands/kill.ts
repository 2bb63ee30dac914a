import type { Command } from 'commander';
import { registerEnding } from '../client/ending.js';

export function register(program: Command): void {
  registerEnding(program, 'kill', 'destroy machines at once');
}
