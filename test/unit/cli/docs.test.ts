import { readFileSync } from 'node:fs';
import type { Command } from 'commander';
import { describe, expect, it } from 'vitest';
import { settingsPage } from '../../../scripts/build/settings-page.js';
import { wholeProgram } from '../../support/command-line.js';

const namesUnder = (command: Command, prefix: string): string[] =>
  command.commands.flatMap((each) =>
    each.commands.length > 0 ? namesUnder(each, `${prefix} ${each.name()}`) : [`${prefix} ${each.name()}`],
  );

describe('the manual', () => {
  it('has the settings of the schema (write them with: npm run docs:settings)', () => {
    expect(readFileSync('docs/settings.md', 'utf8')).toBe(settingsPage());
  });

  it('has every command in docs/commands.md', () => {
    const page = readFileSync('docs/commands.md', 'utf8');
    const names = namesUnder(wholeProgram(), 'drover');
    expect(names).toContain('drover config apply');
    expect(names.filter((name) => !new RegExp(`^\\|.*\`${name}[ \`]`, 'm').test(page))).toEqual([]);
  });
});
