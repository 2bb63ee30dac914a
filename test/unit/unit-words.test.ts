import { describe, expect, it } from 'vitest';
import { parseSettingsPatch } from '../../domain/schemas/settings/index.js';
import { inUnit, unitWords } from '../../domain/unit.js';

describe('the unit', () => {
  it.each([
    ['proof', 'a proof', 'proofs'],
    ['Transcription', 'a transcription', 'transcriptions'],
    ['images', 'an image', 'images'],
    ['IMAGES', 'an image', 'images'],
    ['query', 'a query', 'queries'],
    ['Queries', 'a query', 'queries'],
    ['essay', 'an essay', 'essays'],
    ['batch', 'a batch', 'batches'],
    ['batches', 'a batch', 'batches'],
    ['epoch', 'an epoch', 'epochs'],
    ['pass', 'a pass', 'passes'],
    ['responses', 'a response', 'responses'],
    ['movies', 'a movie', 'movies'],
    ['analysis', 'an analysis', 'analyses'],
    [' Audio \u00a0Minute ', 'an audio minute', 'audio minutes'],
    ['hours of video', 'an hour of video', 'hours of video'],
    ['utterance', 'an utterance', 'utterances'],
    ['unit', 'a unit', 'units'],
    ['PDFs', 'a PDF', 'PDFs'],
    ['URL', 'a URL', 'URLs'],
    ['MRI scan', 'an MRI scan', 'MRI scans'],
    ['3D render', 'a 3D render', '3D renders'],
    ['1k tokens', 'per 1k tokens', '1k tokens'],
    ['person, people', 'a person', 'people'],
    ['画像', 'a 画像', '画像'],
  ])('typed as "%s" reads "%s" and "%s"', (typed, each, many) => {
    const { unit = '' } = parseSettingsPatch({ unit: typed });
    expect(unitWords(unit)).toMatchObject({ each, many });
  });

  it.each(['', ' ', '<b>x</b>', '*x*', '@all', '=1+1', '-x', 'a\nb', '\u001b[31mx', 'images/h', '12', 'a,b,c', 'a,'])(
    'is refused as %j, with examples',
    (unit) => expect(() => parseSettingsPatch({ unit })).toThrow(/^unit must be a word .* such as "image"/),
  );

  it('takes the place of the word in a fixed text, and leaves keys alone', () => {
    expect(inUnit('image', 'Proofs cost $1 a proof, over max_usd_per_proof, at min_proofs_hr proofs/h.')).toBe(
      'Images cost $1 an image, over max_usd_per_proof, at min_proofs_hr images/h.',
    );
  });
});
