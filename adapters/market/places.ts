import { didYouMean } from '../../domain/suggest.js';

const europe = `AD AL AT AX BA BE BG BY CH CY CZ DE DK EE ES FI FO FR GB GG GI GR HR HU IE IM IS IT JE LI LT LU LV MC MD ME
  MK MT NL NO PL PT RO RS RU SE SI SJ SK SM UA VA XK`;
const asia = `AE AF AM AZ BD BH BN BT CN GE HK ID IL IN IQ IR JO JP KG KH KP KR KW KZ LA LB LK MM MN MO MV MY NP OM PH PK PS
  QA SA SG SY TH TJ TL TM TR TW UZ VN YE`;
const africa = `AO BF BI BJ BW CD CF CG CI CM CV DJ DZ EG EH ER ET GA GH GM GN GQ GW KE KM LR LS LY MA MG ML MR MU MW MZ NA
  NE NG RE RW SC SD SH SL SN SO SS ST SZ TD TG TN TZ UG YT ZA ZM ZW`;
const oceania = 'AS AU CK FJ FM GU KI MH MP NC NF NR NU NZ PF PG PN PW SB TK TO TV VU WF WS';
const northernAmerica = 'BM CA GL PM US';
const middleAmerica = `AG AI AW BB BL BQ BS BZ CR CU CW DM DO GD GP GT HN HT JM KN KY LC MF MQ MS MX NI PA PR SV SX TC TT VC
  VG VI`;
const southAmerica = 'AR BO BR CL CO EC FK GF GY PE PY SR UY VE';
const remote = 'AQ BV CC CX GS HM IO TF UM';

const codesIn = (...lists: string[]): string[] => lists.join(' ').split(/\s+/);

/** The names that Vast's client has for regions. Its API knows only countries. */
const regions: Record<string, string[]> = {
  AF: codesIn(africa),
  AS: codesIn(asia),
  EU: codesIn(europe),
  LC: codesIn(middleAmerica, southAmerica),
  NA: codesIn(northernAmerica),
  OC: codesIn(oceania),
  Africa: codesIn(africa),
  Asia: codesIn(asia),
  Europe: codesIn(europe),
  North_America: codesIn(northernAmerica, middleAmerica),
  Oceania: codesIn(oceania),
  South_America: codesIn(southAmerica),
};

const countries = codesIn(europe, asia, africa, oceania, northernAmerica, middleAmerica, southAmerica, remote);

const keyOf = (name: string): string =>
  name
    .normalize('NFD')
    .toLowerCase()
    .replace(/\p{M}/gu, '')
    .replace(/[^a-z0-9]+/g, '_');

let places: Map<string, string[]> | undefined;

/** Regions come last, so they win the four codes that are also a country's. */
function knownPlaces(): Map<string, string[]> {
  const names = new Intl.DisplayNames('en', { type: 'region' });
  const spelt: [string, string[]][] = [
    ...countries.flatMap((code) => [code, names.of(code) ?? code].map((name): [string, string[]] => [name, [code]])),
    ['UK', ['GB']],
    ['USA', ['US']],
    ['Hong Kong', ['HK']],
    ...Object.entries(regions),
  ];
  return new Map(spelt.map(([name, codes]) => [keyOf(name), codes]));
}

/** The country codes of a region or a country, or a place as a reply spells it: "Texas, US". Null when it is unknown. */
export function placesIn(name: string): string[] | null {
  places ??= knownPlaces();
  const country = /, ?(\w\w)$/.exec(name)?.[1]?.toUpperCase();
  return places.get(keyOf(name)) ?? (countries.includes(country ?? '') ? [name] : null);
}

export function unknownPlace(name: string): string {
  places ??= knownPlaces();
  // Any two letters are close to some code.
  const hint = name.length > 4 ? didYouMean(keyOf(name), [...places.keys()]) : '';
  return `there is no place "${name}".${hint} Give a country, such as DE or Germany, or one of ${Object.keys(regions).join(', ')}`;
}
