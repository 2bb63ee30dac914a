import { itComesThrough } from '../chaos/spell.js';

itComesThrough("with production's pacing and a daily limit", { paced: true, faults: 15 });
