/** For a drover with embedded servers on free ports. It takes no key or address from the caller's environment. */
export const isolatedVariables = (dataDir: string): Record<string, string | undefined> => ({
  PATH: process.env.PATH,
  DROVER_TEMPORAL_CLI: process.env.DROVER_TEMPORAL_CLI,
  DROVER_DATA_DIR: dataDir,
  DROVER_LISTEN: '127.0.0.1:0',
  DROVER_NODE_LISTEN: '127.0.0.1:0',
  DROVER_TEMPORAL_PORT: '0',
  DROVER_TEMPORAL_UI_PORT: '0',
});
