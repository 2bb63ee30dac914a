import { itComesThrough } from '../chaos/spell.js';

itComesThrough('split over hosts, with a restore and a panic', { split: true, faults: 1 });
