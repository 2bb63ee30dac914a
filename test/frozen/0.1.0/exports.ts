import type * as Drover from 'drover';
import type * as Client from 'drover/client';
import type * as Released from './shapes/index.js';

/** Makes every field required, so that the loss of an optional one shows, and turns `any` into a type that fits nothing. */
export type Whole<T> = 0 extends 1 & T ? { isAny: true } : T extends object ? { [K in keyof T]-?: Whole<T[K]> } : T;

/** Compiles only while today's type has all that the released one had, and no field holds a new kind of value. */
type Keeps<Today extends Then, Then> = Today;

export type ExportedTypes = [
  Keeps<Whole<Drover.AgentWorkflowStatus>, Whole<Released.AgentWorkflowStatus>>,
  Keeps<Whole<Drover.BadHost>, Whole<Released.BadHost>>,
  Keeps<Whole<Drover.ConfigPreview>, Whole<Released.ConfigPreview>>,
  Keeps<Whole<Drover.Deployed>, Whole<Released.Deployed>>,
  Keeps<Whole<Drover.HostPerf>, Whole<Released.HostPerf>>,
  Keeps<Whole<Drover.HostRecord>, Whole<Released.HostRecord>>,
  Keeps<Whole<Drover.InstanceEvent>, Whole<Released.InstanceEvent>>,
  Keeps<Whole<Drover.InstanceView>, Whole<Released.InstanceView>>,
  Keeps<Whole<Drover.LogLine>, Whole<Released.LogLine>>,
  Keeps<Whole<Drover.OfferList>, Whole<Released.OfferList>>,
  Keeps<Whole<Drover.OfferView>, Whole<Released.OfferView>>,
  Keeps<Whole<Drover.Overview>, Whole<Released.Overview>>,
  Keeps<Whole<Drover.Settings>, Whole<Released.Settings>>,
  Keeps<Whole<Drover.Page>, { limit: number; before: string | number }>,
  Keeps<
    Whole<Drover.DeployRequest>,
    {
      offer_id: number;
      machine_id: number;
      hold: string | number;
      image: string;
      env: Record<string, string>;
      disk: number;
      min_rate: number;
    }
  >,
];

export type ClientExports = [
  Keeps<typeof Client, Pick<typeof Drover, 'ApiError' | 'DroverClient' | 'connectAgent' | 'connectApi'>>,
  Keeps<Client.AgentClient, Drover.AgentClient>,
  Keeps<Client.AgentWorkflowStatus, Drover.AgentWorkflowStatus>,
  Keeps<Client.BadHost, Drover.BadHost>,
  Keeps<Client.ConfigPreview, Drover.ConfigPreview>,
  Keeps<Client.Deployed, Drover.Deployed>,
  Keeps<Client.DeployRequest, Drover.DeployRequest>,
  Keeps<Client.HostPerf, Drover.HostPerf>,
  Keeps<Client.HostRecord, Drover.HostRecord>,
  Keeps<Client.InstanceEvent, Drover.InstanceEvent>,
  Keeps<Client.InstanceView, Drover.InstanceView>,
  Keeps<Client.LogLine, Drover.LogLine>,
  Keeps<Client.OfferList, Drover.OfferList>,
  Keeps<Client.OfferView, Drover.OfferView>,
  Keeps<Client.Overview, Drover.Overview>,
  Keeps<Client.Page, Drover.Page>,
  Keeps<Client.Settings, Drover.Settings>,
  Keeps<Client.SettingsPatch, Drover.SettingsPatch>,
];
