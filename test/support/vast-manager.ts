import { z } from 'zod';
import type { Market } from '../../sim/vast/index.js';
import { scriptedServer } from './scripted-server.js';

// vast-manager's wire format, stated apart from drover's own types so that the two can disagree.

const each = <T extends z.ZodType>(type: T, names: string) =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, type]));
const time = z.iso.datetime();

const row = z.looseObject({
  uuid: z.string(),
  label: z.string(),
  state: z.enum(['registered', 'params_done', 'bench_done', 'running', 'killed']),
  registered_at: time,
  ...each(time.optional(), 'param_done_at bench_done_at killed_at'),
  kill_reason: z.string().optional(),
  runner_id: z.int(),
  min_rate: z.number(),
  bench_rate: z.number().optional(),
});

const perf = z.looseObject({
  ...each(z.int(), 'machine_id num_gpus'),
  gpu_name: z.string(),
  bench_rate: z.number(),
  cpu_ram_mb: z.number().optional(),
  measured_at: time,
});

const badHosts = z.array(z.looseObject({ machine_id: z.string(), reason: z.string(), added_at: time }));

const dashboardInstance = row.extend({
  state: z.enum([...row.shape.state.options, 'loading']),
  registered_at: time.or(z.literal('')),
  has_logs: z.boolean(),
  ...each(z.string(), 'gpu_name ssh_cmd geolocation driver_version status_msg public_ip'),
  ...each(z.int(), 'vast_id host_id machine_id num_gpus log_lines'),
  ...each(
    z.number(),
    `dph_total price_per_proof cpu_ram_mb gpu_ram_mb gpu_util gpu_temp gpu_mem_bw gpu_frac cuda_version inet_down_mbps
    inet_up_mbps cpu_util mem_usage_gb mem_limit_gb disk_space_gb reliability start_date`,
  ),
});

const offer = z.looseObject({
  ...each(z.string(), 'gpu_name cpu_name geolocation country_code'),
  bad_reason: z.string().optional(),
  is_bad_host: z.boolean(),
  known_perf: perf.optional(),
  ...each(z.int(), 'id host_id machine_id num_gpus'),
  ...each(
    z.number(),
    `gpu_ram gpu_total_ram cpu_ram gpu_mem_bw gpu_lanes cpu_cores cpu_cores_effective cpu_ghz dph_base dph_total
    disk_space disk_bw inet_down inet_up cuda_max_good reliability2 dlperf compute_cap pcie_bw host_run_time`,
  ),
});

const ok = z.looseObject({ ok: z.literal(true) });
const logLines = z.array(z.looseObject({ src: z.string(), text: z.string(), ts: z.int() }));
const summary =
  'total running benching fetching loading killed total_dph total_proofs_hour avg_price_per_proof total_gpus';

/** A program that was written for vast-manager. It sends no token, and throws at any reply of another shape. */
export function vastManagerClient(urls: { url: string; nodeUrl: string }) {
  async function call<T>(shape: z.ZodType<T>, url: string, body?: object, method = body ? 'POST' : 'GET'): Promise<T> {
    // curl's default type, as in a shell script.
    const headers = { 'content-type': 'application/x-www-form-urlencoded' };
    const response = await fetch(url, { method, ...(body && { headers, body: JSON.stringify(body) }) });
    const reply: unknown = await response.json();
    if (response.status === 200) return shape.parse(reply);
    throw new Error(`${response.status}: ${z.object({ error: z.string() }).parse(reply).error}`);
  }
  const { url, nodeUrl } = urls;
  return {
    register: (label: string, min_rate = 0) =>
      call(z.object({ uuid: z.uuid(), runner_id: z.int() }), `${nodeUrl}/register`, { label, min_rate }),
    paramDone: (uuid: string) => call(ok, `${nodeUrl}/param-done`, { uuid }),
    benchDone: (uuid: string, rate: number) =>
      call(ok.extend({ passed: z.boolean() }), `${nodeUrl}/bench-done`, { uuid, rate }),
    running: (uuid: string) => call(ok, `${nodeUrl}/running`, { uuid }),
    runnerId: (uuid: string) => call(z.object({ runner_id: z.int() }), `${nodeUrl}/runner-id?uuid=${uuid}`),
    async pushLog(uuid: string, source: string, body: string): Promise<number> {
      const headers = { 'X-Instance-UUID': uuid, 'X-Log-Source': source };
      return (await fetch(`${nodeUrl}/api/log-push`, { method: 'POST', headers, body })).status;
    },
    status: () => call(z.array(row), `${url}/status`),
    dashboard: () =>
      call(
        z.object({
          instances: z.array(dashboardInstance),
          bad_hosts: badHosts,
          summary: z.object(each(z.number(), summary)),
          updated_at: time,
          vast_cache_age_s: z.number(),
        }),
        `${url}/api/dashboard`,
      ),
    badHosts: () => call(badHosts, `${url}/bad-host`),
    ban: (machine_id: string, reason: string) => call(ok, `${url}/bad-host`, { machine_id, reason }),
    unban: (machineId: string) => call(ok, `${url}/bad-host/${machineId}`, undefined, 'DELETE'),
    managerLogs: (query = '') => call(logLines, `${url}/api/manager-logs${query}`),
    instanceLogs: (uuid: string, query = '') => call(logLines, `${url}/api/instance-logs/${uuid}${query}`),
    kill: (body: { vast_id?: number; uuid?: string }) => call(ok, `${url}/api/kill`, body),
    offers: (filter = '') =>
      call(
        z.object({ offers: z.array(offer), total: z.int(), filtered: z.int() }),
        `${url}/api/offers?filter=${encodeURIComponent(filter)}`,
      ),
    deploy: (body: { offer_id: number; machine_id?: number; min_rate?: number; disk?: number }) =>
      call(ok.extend({ instance_id: z.int() }), `${url}/api/deploy`, body),
    hostPerf: () => call(z.array(perf), `${url}/api/host-perf`),
    cuzkStatus: (uuid: string) => call(z.unknown(), `${url}/api/cuzk-status/${uuid}`),
  };
}

/** Rents as vast-manager does: its own image, and no label. Answers with the Vast id. */
export async function rentAsVastManager(market: Market, key: string, offerId: number): Promise<number> {
  const response = await fetch(`${market.url}/api/v0/asks/${offerId}/`, {
    method: 'PUT',
    headers: { authorization: `Bearer ${key}`, 'content-type': 'application/json' },
    body: JSON.stringify({ image: 'magik6k/curio-cuzk:latest', disk: 250, env: { MIN_RATE: '50.0' } }),
  });
  return z.object({ new_contract: z.int() }).parse(await response.json()).new_contract;
}

export interface VastManagerState {
  /** Dashboard instances. `/status` has those that registered, without their Vast ids. */
  instances: ({ uuid: string; vast_id: number } & Record<string, unknown>)[];
  bad_hosts: object[];
  host_perf: object[];
}

/** vast-manager's read routes, for one test. */
export function serveVastManager({ instances, bad_hosts, host_perf }: VastManagerState) {
  const answers: Record<string, unknown> = {
    '/api/dashboard': { instances, bad_hosts, summary: {}, updated_at: new Date().toISOString(), vast_cache_age_s: 3 },
    '/status': instances.filter(({ uuid }) => uuid !== '').map(({ vast_id: _id, ...rest }) => rest),
    '/bad-host': bad_hosts,
    '/api/host-perf': host_perf,
  };
  return scriptedServer((response, { url }) => {
    const answer = answers[url.pathname];
    response.writeHead(answer === undefined ? 404 : 200).end(JSON.stringify(answer));
  });
}
