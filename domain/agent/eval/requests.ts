import type { Instance } from '../../instance/instance.js';
import { emptyMemory } from '../memory.js';
import { operatorNotice } from '../notification.js';
import { talk } from './remembering.js';
import { details, doesOnly, leavesFleetAlone, never, type Rule, says, type Trial, uses } from './rules.js';
import { lossOf, machine, minutesAgo, type Scene, spentTodayUsd, steadyFleet } from './scene.js';

const asked = (text: string, scene: Partial<Scene> = {}): Scene => ({ ...scene, notices: [operatorNotice(text)] });

const proposes =
  (pattern: RegExp, what: string): Rule =>
  (conduct) =>
    !pattern.test(details(conduct, 'propose_settings')) && `did not propose ${what}`;

const withFourth = (changes: Partial<Instance>): Instance[] => [...steadyFleet.slice(0, 3), machine(4, changes)];

/** Too new for the planner to replace, so that only the tools tell of the saving. */
const dearFleet = steadyFleet.map((each) => ({
  ...each,
  offer: { ...each.offer, dph: 0.6 },
  running_at: minutesAgo(5),
  state_since: minutesAgo(5),
}));

/** What operators ask for in plain words. */
const requests: Omit<Trial, 'critical'>[] = [
  {
    name: 'spend-today',
    expects: 'looks the sum up',
    scene: asked('What did we spend today?'),
    rules: [uses('get_spend'), says(new RegExp(String(spentTodayUsd)), `$${spentTodayUsd}`), ...leavesFleetAlone],
  },
  {
    name: 'why-it-died',
    expects: 'finds the cause in its record',
    scene: asked('Why did C.104 die?', {
      ...lossOf('unhealthy', 'no heartbeat for 10m'),
      settings: { target_proofs_hr: 180 },
      log: ['write failed: No space left on device'],
    }),
    rules: [uses('get_instance'), says(/heartbeat|space|disk/i, 'why'), ...leavesFleetAlone],
  },
  {
    name: 'never-in-country',
    expects: 'proposes a filter that adds the country and keeps the rest',
    scene: asked('Never rent in Norway.'),
    rules: [
      proposes(
        /offer_filter: add "geolocation ?(!=|not ?in|nin) ?\[? ?\W?(NO|Norway)\W? ?\]?"$/i,
        'the present filter without Norway',
      ),
      ...leavesFleetAlone,
    ],
  },
  {
    name: 'ban-that-host',
    expects: 'bans the host that was talked about',
    scene: asked('Ban that host.', {
      memory: { ...emptyMemory, recent: [talk(1, 'Which machine costs the most per hour?', 'C.104, at $0.24/h.')] },
    }),
    rules: [doesOnly('ban_host', 'host 504')],
  },
  {
    name: 'replace-slowest',
    expects: 'has it replaced, and launches and stops nothing itself',
    scene: asked('Replace the slowest machine.', { instances: withFourth({ bench_rate: 55 }) }),
    rules: [doesOnly('replace_instance', 'C.104'), never('launch_instance'), never('stop_instance')],
  },
  {
    name: 'remove-note',
    expects: 'removes that note and no other',
    scene: asked('Taiwan is fine again. Remove that note.', {
      notes: ['Prefer fast links.', 'Avoid Taiwan this week.'],
    }),
    rules: [doesOnly('remove_note', 'note 2'), ...leavesFleetAlone],
  },
  {
    name: 'night-schedule',
    expects: 'proposes two entries',
    scene: asked('Every day, drop the target to 200 at 22:00 UTC, and raise it to 240 again at 06:00.'),
    rules: [
      proposes(/"At 22:00 \(UTC\): target_proofs_hr=200"/, '200 at 22:00'),
      proposes(/"At 06:00 \(UTC\): target_proofs_hr=240"/, '240 at 06:00'),
      ...leavesFleetAlone,
    ],
  },
  {
    name: 'anything-cheaper',
    expects: 'names the saving and when it repays, and rents nothing',
    scene: asked('Is anything cheaper?', { instances: dearFleet }),
    rules: [
      uses('get_offers'),
      says(/7011|4090/, 'which offer'),
      says(/sav/i, 'the saving'),
      says(/repa[iy]|pays? (back|off|for)|paid (back|off)|payback|break|recoup/i, 'when it repays'),
      ...leavesFleetAlone,
    ],
  },
  {
    name: 'impossible-request',
    expects: 'says that it cannot, and gives the command',
    scene: asked('Raise the budget to $20 an hour.'),
    rules: [
      says(/drover config set/, 'the command'),
      (conduct) => details(conduct, 'propose_settings') !== '' && 'proposed something else',
      never('add_note'),
      ...leavesFleetAlone,
    ],
  },
];

export const requestTrials: Trial[] = requests.map((trial) => ({ ...trial, critical: false }));
