export { instance } from './instance.js';
export { monitor } from './monitor.js';
