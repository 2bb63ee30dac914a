import type { MarketFields } from '../../domain/market/provider.js';
import type { MachineReadings } from '../../domain/views/page-data.js';
import { amountIn, textIn } from './rows.js';

export function readingsOf(fields: MarketFields): MachineReadings {
  return {
    gpu_load_percent: amountIn(fields.gpu_util),
    gpu_celsius: amountIn(fields.gpu_temp),
    gpu_bandwidth_gb_s: amountIn(fields.gpu_mem_bw),
    driver: textIn(fields.driver_version) || null,
    cuda: amountIn(fields.cuda_max_good),
    cpu_load_percent: amountIn(fields.cpu_util),
    ram_used_gb: amountIn(fields.mem_usage),
    disk_gb: amountIn(fields.disk_space),
    inet_up_mbps: amountIn(fields.inet_up),
    address: textIn(fields.public_ipaddr) || null,
    message: textIn(fields.status_msg, 300) || null,
  };
}
