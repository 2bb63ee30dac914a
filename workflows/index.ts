export { fleetAgent } from './fleet-agent.js';
export { instance } from './instance.js';
export { monitor } from './monitor.js';
export { rollout } from './rollout.js';
