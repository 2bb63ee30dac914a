import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { parseSettingsPatch } from '../../../domain/schemas/settings/index.js';
import { parseFleetFile, readFleetFile } from '../../../scripts/setup/fleet-file.js';
import { fleetFileTemplate } from '../../../scripts/setup/templates.js';
import { tempDir } from '../../support/temp-dir.js';

const clean = `# A fleet
max_dph: 8.5
image: example/prover:1
env:
  RUST_LOG: info
run_command: |
  cd /work
  exec prove
load_timeout: 1h30m
`;
const settings = {
  max_dph: 8.5,
  image: 'example/prover:1',
  env: { RUST_LOG: 'info' },
  run_command: 'cd /work\nexec prove',
  load_timeout: 5400,
};

const read = (contents: string | Buffer): Promise<unknown> =>
  readFleetFile(join(tempDir({ 'fleet.yaml': contents }), 'fleet.yaml'));

describe('a fleet file', () => {
  it.each<[string, string | Buffer]>([
    ['as clean YAML', clean],
    ['with a BOM and CRLF', `\ufeff${clean.replaceAll('\n', '\r\n')}`],
    ['in UTF-16', Buffer.from(`\ufeff${clean}`, 'utf16le')],
    ['in big-endian UTF-16', Buffer.from(`\ufeff${clean}`, 'utf16le').swap16()],
    ['indented with tabs', clean.replace(/^ {2}/gm, '\t')],
    ['with one line indented by a tab', clean.replace('  cd', '\tcd')],
    ['in a Markdown fence', `\`\`\`yaml\n${clean}\`\`\`\n`],
    ['as JSON under a comment', `// saved\n${JSON.stringify(settings)}`],
    ['indented with no-break spaces', clean.replace(/^ {2}/gm, '\u00a0\u00a0')],
    ['indented as a whole', clean.replace(/^/gm, '    ')],
    ['with the space that uncommenting leaves', clean.replace(/^(image|run_command|load_timeout)/gm, ' $1')],
    ['with spaces around a colon, or none', clean.replace('max_dph: ', 'max_dph  :  ').replace('image: ', 'image:')],
    ['with KEY=VALUE', clean.replace('max_dph: ', 'max_dph=')],
    ['with quotes', clean.replace('max_dph: 8.5', '"max_dph": \'8.5\'')],
    ["with a word processor's quotes", clean.replace('example/prover:1', '“example/prover:1”')],
    ['with a decimal comma and a dollar sign', clean.replace('8.5', () => '$8,50')],
    ['with a document marker', `---\n${clean}`],
    ['as JSON on one line', JSON.stringify(settings)],
    ['as JSON with tabs and a trailing comma', JSON.stringify(settings, null, '\t').replace(/\n}$/, ',\n}')],
  ])('gives the same settings %s', async (_form, contents) => {
    expect(await read(contents)).toEqual(settings);
  });

  it('keeps a version or a mode as it was typed, and the types of llm_extra_body', () => {
    expect(parseFleetFile('env: {VERSION: 1.10, MODE: 0755, ON: true}\nllm_extra_body:\n  temperature: 0.20')).toEqual({
      env: { VERSION: '1.10', MODE: '0755', ON: 'true' },
      llm_extra_body: { temperature: 0.2 },
    });
  });

  it('leaves a script as it is, with its tabs, comments and lines that look like settings', () => {
    const script = 'cat <<-END\n\timage: x\n\tEND\n\n# why\nmax_dph=3';
    expect(parseFleetFile(`run_command: |\n${script.replace(/^(?=.)/gm, '  ')}\nmin_rate: 5`)).toEqual({
      run_command: script,
      min_rate: 5,
    });
  });

  it('takes a variable that is named like a setting as a variable', () => {
    expect(parseFleetFile('env:\n  image: a\n  max_dph: 3')).toEqual({ env: { image: 'a', max_dph: '3' } });
  });

  it('takes variables that are indented by a tab and by spaces as one list', () => {
    expect(parseFleetFile('env:\n\tA: 1\n  B: 2')).toEqual({ env: { A: '1', B: '2' } });
  });

  it('restores a default for null or an empty value', () => {
    expect(parseFleetFile('max_instances: null\nimage:\n max_dph: 2')).toEqual({
      max_instances: 20,
      image: null,
      max_dph: 2,
    });
  });

  it.each([
    fleetFileTemplate(),
    ...['curio', 'generic'].map((name) => readFileSync(`deploy/fleet.${name}.yaml`, 'utf8')),
  ])('reads shipped file %# as plain YAML does', (text) => {
    expect(parseFleetFile(text)).toEqual(parseSettingsPatch(parse(text)));
  });

  it.each([
    ['a key given twice', 'max_dph: 1\nimage: a\n max_dph: 2', /fleet\.yaml: max_dph is on line 1 and line 3/],
    ['a key given twice in JSON', '{"max_dph": 1,\n"max_dph": 2}', /max_dph is on line 1 and line 2/],
    ['a variable given twice', 'env:\n  A: 1\n  A: 2', /A is on line 2 and line 3/],
    ['a misspelt key', 'max_dhp: 1', /no setting "max_dhp"\. Did you mean "max_dph"/],
    ['a number that means two things', 'target_proofs_hr: 1,200', /target_proofs_hr must be a number.*"1,200"/],
    ['broken YAML', 'max_dph: 1\nrun_command: echo a: b', /line 2: .*quote a value/],
    ['two documents', 'max_dph: 1\n---\nmax_dph: 2', /line 2: .*one document/],
    ['a list', '- max_dph: 1', /must hold settings/],
    ['nothing but comments', '# max_dph: 1', /must hold settings/],
    ['too much', `# ${'x'.repeat(300_000)}`, /over the limit of 256 KB/],
    ['too deep a nesting', `env: ${'['.repeat(5000)}${']'.repeat(5000)}`, /nested too deeply/],
  ])('is refused with %s', async (_fault, contents, message) => {
    await expect(read(contents)).rejects.toThrow(message);
  });

  it('names a file that is not there', async () => {
    await expect(readFleetFile(join(tempDir(), 'flet.yaml'))).rejects.toThrow(/flet\.yaml: there is no such file/);
  });
});
