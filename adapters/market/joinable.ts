/** Lets a call join the same call already under way, so that retries cannot lengthen the queue that they wait in. */
export function joinable<T>(): (key: string, start: () => Promise<T>) => Promise<T> {
  const underWay = new Map<string, Promise<T>>();
  return (key, start) => {
    const call = underWay.get(key) ?? start().finally(() => underWay.delete(key));
    underWay.set(key, call);
    return call;
  };
}
