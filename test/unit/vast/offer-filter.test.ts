import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseOfferFilter } from '../../../adapters/market/filter.js';

const spelt = (filter: string): string[] =>
  parseOfferFilter(filter).map(({ field, op, value }) => `${field} ${op} ${JSON.stringify(value)}`);
const ownTerms = (filter: string): string[] => spelt(filter).slice(3);

describe('an offer filter', () => {
  it("starts from the defaults of Vast's CLI", () => {
    expect(spelt('')).toEqual(['verified eq true', 'external eq false', 'rentable eq true']);
  });

  it.each([
    ['dph<=0.9', 'dph_total lte 0.9'],
    ['cuda_vers >= 13.0', 'cuda_max_good gte 13'],
    ['num_gpus gte 2', 'num_gpus gte 2'],
    ['num_gpus not eq 2', 'num_gpus neq 2'],
    ['gpu_ram>16.1', 'gpu_ram gt 16100'],
    ['cpu_ram in [16,32]', 'cpu_ram in [16000,32000]'],
    ['duration>3', 'duration gt 259200'],
    ['driver_version>=535.86.05', 'driver_version gte 535086005'],
    ['driver_version>=550', 'driver_version gte 550000000'],
    ['gpu_name=RTX_4090', 'gpu_name eq "RTX 4090"'],
    ['gpu_name=="RTX 4090"', 'gpu_name eq "RTX 4090"'],
    ['gpu_name in ["RTX 4090", RTX_3090,]', 'gpu_name in ["RTX 4090","RTX 3090"]'],
    ['gpu_name=[A10,L4]', 'gpu_name in ["A10","L4"]'],
    ['geolocation not in [cn,VN]', 'geolocation notin ["CN","VN"]'],
    ['geolocation nin CN,VN', 'geolocation notin ["CN","VN"]'],
    ['datacenter=True', 'datacenter eq true'],
    ['cluster_id=None', 'cluster_id eq null'],
    ['ubuntu_version>=22.04', 'ubuntu_version gte "22.04"'],
  ])('reads %s', (filter, condition) => {
    expect(ownTerms(filter)).toEqual([condition]);
  });

  it('keeps different operators on a field, and the later of two alike', () => {
    expect(ownTerms('dph>0.1 dph<2 dph_total<1')).toEqual(['dph_total gt 0.1', 'dph_total lt 1']);
  });

  it('lets a term lift or replace a default', () => {
    expect(spelt('verified=any external=* rentable!=true')).toEqual(['rentable neq true']);
  });

  it.each([
    '  gpu_name="RTX 4090"\r\n\tdph<=0.9\n',
    'gpu_name=“RTX 4090”\u00a0dph ≤ 0,9',
    `'gpu_name="RTX 4090" dph<=0.9'`,
    "“gpu_name='RTX 4090' dph<=$0.90”",
    '\ufeffGPU_NAME = RTX_4090, \\\n dph <= .9;',
    'gpu_name=RTX_4090 AND dph<=0.9',
  ])('reads %j as the clean filter', (typed) => {
    expect(spelt(typed)).toEqual(spelt('gpu_name=RTX_4090 dph<=0.9'));
  });

  it.each([
    ['gpuram>12', /"gpuram>12".*Did you mean "gpu_ram"/],
    ['constructor=1', /no field "constructor".*The fields are .*num_gpus/],
    ['gpu_name=RTX 4090', /"4090".*gpu_name=RTX_4090/],
    ['num_gpus=>2', /"num_gpus=>2".*the operators are/],
    ['gpu_ram>=24GB', /gpu_ram takes a number without a unit/],
    ['gpu_ram>1e308', /takes a number/],
    ['verified=maybe', /takes true, false or any/],
    ['dph<', /the value is missing/],
    ['dph< num_gpus=1', /one value/],
    ['dph<1,num_gpus=1', /a space between terms/],
    ['dph<any', /write dph=any/],
    ['gpu_name>A10', /compares only with/],
    ['gpu_name="RTX 4090', /not closed|a term is/],
    ['gpu_name in [A10', /not closed/],
    ['gpu_name in []', /the list is empty/],
    ['num_gpus>[1,2]', /a list goes with in or notin/],
    ['driver_version>=latest', /such as 535.86.05/],
  ])('refuses %s and says why', (filter, message) => {
    expect(() => parseOfferFilter(filter)).toThrow(message);
  });

  it('either reads a text or names the term that it cannot read', () => {
    const piece = fc.constantFrom(...'dph|gpu_name|verified|in|not|any|1|.| | |=|<|!|[|]|,|"|\u001b'.split('|'));
    const property = fc.property(fc.array(piece, { maxLength: 12 }), (pieces) => {
      let outcome: string;
      try {
        outcome = JSON.stringify(parseOfferFilter(pieces.join('')));
      } catch (error) {
        outcome = String(error);
      }
      expect(outcome).toMatch(/^\[|^Error: cannot read "\P{Cc}*$/u);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});
