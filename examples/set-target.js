// Signals a new target through Temporal, then reads the fleet over HTTP. Usage: node examples/set-target.js 300
import { connectAgent, connectApi } from 'drover/client';

const target = process.argv[2];
if (target === undefined) throw new Error('Give the target, in proofs an hour.');

const agent = await connectAgent();
await agent.setConfig({ target_proofs_hr: target }).finally(agent.close);

const api = connectApi();
const { running_proofs_hr, dph } = await api.overview();
console.log(`Asked for ${target} proofs an hour. The fleet makes ${running_proofs_hr} at $${dph.toFixed(2)}/h.`);
for (const { label, state, offer } of await api.instances({ live: true })) console.log(label, state, offer.gpu_name);
