import type { Command } from 'commander';

export function register(program: Command): void {
  program
    .command('mcp')
    .description("serve the agent's tools to your own assistant, over MCP on standard input and output")
    .action(async () => (await import('../agent/mcp.js')).serveMcp());
}
