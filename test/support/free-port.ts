import { findPorts } from '../../workers/embedded/ports.js';

export const freePort = async (): Promise<number> => (await findPorts({ port: 0 })).port;
