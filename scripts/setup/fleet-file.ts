import { type Document, isMap, isPair, isScalar, LineCounter, parseDocument, visit, type YAMLError } from 'yaml';
import { DroverError, messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { parseSettingsPatch, type Settings } from '../../domain/schemas/settings/index.js';
import { syntaxProblem } from '../../workers/markets/filters.js';
import { nameOfInput, readInputFile } from '../client/input-file.js';
import { plainLines } from '../client/output.js';
import { type Blank, blanksIn, describeBlanks } from './blanks.js';
import { mendLayout } from './fleet-file-layout.js';

const maxKb = 256;

const explanations: Partial<Record<YAMLError['code'], string>> = {
  MULTIPLE_DOCS: 'a fleet file is one document, so remove the "---"',
  BLOCK_AS_IMPLICIT_KEY: 'check the indentation, and quote a value that has ": " in it',
  RESOURCE_EXHAUSTION: 'it is nested too deeply',
};

function refuseDuplicates(document: Document, lineOf: (offset: number) => number): void {
  visit(document, {
    Map(_key, map) {
      const lines = new Map<string, number>();
      for (const { key } of map.items) {
        if (!isScalar(key)) continue;
        const [name, line] = [String(key.value).trim(), lineOf(key.range?.[0] ?? 0)];
        const first = lines.get(name);
        if (first !== undefined)
          throw new Error(`${oneLine(name, 60)} is on line ${first} and line ${line}. Keep one.`);
        lines.set(name, line);
      }
    },
  });
}

/**
 * Leaves each bare value as it was typed, for its setting to read: YAML would turn the version `1.10` into 1.1 and
 * `007` into 7. Only `llm_extra_body` is passed on with its types.
 */
function keepAsTyped(document: Document): void {
  visit(document, {
    Pair: (_key, { key }) => (isScalar(key) && key.value === 'llm_extra_body' ? visit.SKIP : undefined),
    Scalar(role, scalar, path) {
      if (role !== 'value' || !isPair(path.at(-1)) || scalar.type !== 'PLAIN' || scalar.value === null) return;
      scalar.value = (scalar.source ?? String(scalar.value)).replace(/^[“‘]([^“”‘’]*)[”’]$/, '$1');
    },
  });
}

/** The settings in a fleet file's text. Throws an error that names the line or the setting. */
export function parseFleetFile(text: string): Partial<Settings> {
  const lineCounter = new LineCounter();
  const lineOf = (offset: number): number => lineCounter.linePos(offset).line;
  const document = parseDocument(mendLayout(text), { lineCounter, uniqueKeys: false, prettyErrors: false });
  const [problem] = [...document.errors, ...document.warnings];
  if (problem !== undefined) {
    throw new Error(`line ${lineOf(problem.pos[0])}: ${explanations[problem.code] ?? oneLine(problem.message, 200)}.`);
  }
  if (!isMap(document.contents)) throw new Error('it must hold settings, one on each line, such as "max_dph: 5".');
  refuseDuplicates(document, lineOf);
  keepAsTyped(document);
  // Places are left to whoever uses the file, since the filter in force may name an unknown one.
  return parseSettingsPatch(document.toJS(), syntaxProblem);
}

/** A YAML or JSON file, or standard input for `-`. */
export async function readFleetDraft(path: string): Promise<{ settings: Partial<Settings>; blanks: Blank[] }> {
  const text = await readInputFile(path, maxKb);
  try {
    return { settings: parseFleetFile(text), blanks: blanksIn(mendLayout(text)) };
  } catch (error) {
    throw new DroverError('invalid', `${nameOfInput(path)}: ${plainLines(messageOf(error))}`);
  }
}

/** A file's checked settings. Blanks are refused if it could rent machines, and otherwise named on standard error. */
export async function readFleetFile(path: string): Promise<Partial<Settings>> {
  const { settings, blanks } = await readFleetDraft(path);
  if (blanks.length === 0) return settings;
  const message = `${nameOfInput(path)}: ${describeBlanks(blanks)}`;
  if (settings.max_dph !== 0) throw new DroverError('invalid', message);
  console.error(message);
  return settings;
}
