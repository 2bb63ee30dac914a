import type { Command } from 'commander';
import { register as adopt } from './adopt.js';
import { register as agent } from './agent.js';
import { register as alerts } from './alerts.js';
import { register as approve } from './approve.js';
import { register as audit } from './audit.js';
import { register as backtest } from './backtest.js';
import { register as backup } from './backup.js';
import { register as ban } from './ban.js';
import { register as config } from './config.js';
import { register as demand } from './demand.js';
import { register as doctor } from './doctor.js';
import { register as drain } from './drain.js';
import { register as health } from './health.js';
import { register as hold } from './hold.js';
import { register as hosts } from './hosts.js';
import { register as importFleet } from './import.js';
import { register as init } from './init.js';
import { register as instances } from './instances.js';
import { register as kill } from './kill.js';
import { register as launch } from './launch.js';
import { register as logs } from './logs.js';
import { register as match } from './match.js';
import { register as mcp } from './mcp.js';
import { register as offers } from './offers.js';
import { register as panic } from './panic.js';
import { register as park } from './park.js';
import { register as pause } from './pause.js';
import { register as plan } from './plan.js';
import { register as reject } from './reject.js';
import { register as release } from './release.js';
import { register as replace } from './replace.js';
import { register as restore } from './restore.js';
import { register as resume } from './resume.js';
import { register as sim } from './sim.js';
import { register as spend } from './spend.js';
import { register as status } from './status.js';
import { register as token } from './token.js';
import { register as tryLocally } from './try.js';
import { register as unban } from './unban.js';
import { register as unpark } from './unpark.js';
import { register as up } from './up.js';

/** Every subcommand's `register`, in the order of `drover --help`. */
export const commands: ((program: Command) => void)[] = [
  up,
  status,
  instances,
  demand,
  offers,
  launch,
  kill,
  drain,
  park,
  unpark,
  logs,
  health,
  match,
  hold,
  release,
  pause,
  resume,
  alerts,
  hosts,
  ban,
  unban,
  replace,
  config,
  audit,
  token,
  agent,
  approve,
  reject,
  mcp,
  spend,
  panic,
  plan,
  backtest,
  sim,
  init,
  tryLocally,
  doctor,
  importFleet,
  adopt,
  backup,
  restore,
];
