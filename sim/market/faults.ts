/** A string body goes out as plain text. */
export interface Reply {
  status: number;
  body: unknown;
  headers?: Record<string, string>;
}

/** `hang` never answers, and `drop` closes the connection. */
export type Answer = Reply | 'hang' | 'drop';

export interface Fault<Name extends string = string> {
  readonly name: Name;
  /** The calls that it has struck. */
  readonly hits: number;
  clear(): void;
}

/** The faults in force on a simulated market. Where several fit a call, the oldest strikes. */
export class Faults<Name extends string, Options extends { times?: number }> {
  private readonly armed = new Map<Fault<Name> & { hits: number }, Options>();

  inject(name: Name, options: Options): Fault<Name> {
    const fault = { name, hits: 0, clear: (): void => void this.armed.delete(fault) };
    this.armed.set(fault, options);
    return fault;
  }

  clear(): void {
    this.armed.clear();
  }

  /** The fault that strikes this call, which counts as one of its `times`. */
  strike(fits: (name: Name) => boolean): { name: Name; options: Options } | null {
    for (const [fault, options] of this.armed) {
      if (!fits(fault.name)) continue;
      fault.hits += 1;
      if (fault.hits >= (options.times ?? 1)) fault.clear();
      return { name: fault.name, options };
    }
    return null;
  }
}
