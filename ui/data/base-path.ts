/** Where drover is under this origin: `/`, or a proxy's sub-path such as `/drover/`. Views are named after the `#`. */
export const basePath = new URL('.', location.href).pathname;

/** A browser keeps one store for each origin, which several fleets may share, each under its own path. */
export const storageKey = (name: string): string => `${basePath.slice(1)}drover-${name}`;
