import type { Command } from 'commander';
import { registerEnding } from '../client/ending.js';

export function register(program: Command): void {
  registerEnding(program, 'drain', 'let machines finish their tasks, then destroy them');
}
