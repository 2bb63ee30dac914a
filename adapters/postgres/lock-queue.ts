interface Waiter {
  resolve(): void;
  reject(error: unknown): void;
}

/**
 * Lets the transactions of one process ask for the same lock one at a time. Those that wait here hold no connection,
 * so a lock that is stuck cannot fill the pool.
 */
export class LockQueue {
  private readonly waiters = new Map<string, Waiter[]>();

  /** Resolves when it is the caller's turn, which the caller ends with `leave`. */
  enter(lock: string): Promise<void> {
    return new Promise((resolve, reject) => {
      const ahead = this.waiters.get(lock);
      if (ahead !== undefined) return void ahead.push({ resolve, reject });
      this.waiters.set(lock, []);
      resolve();
    });
  }

  leave(lock: string): void {
    const next = this.waiters.get(lock)?.shift();
    if (next === undefined) this.waiters.delete(lock);
    else next.resolve();
  }

  /** The caller could not get the lock. Those behind it fail too, rather than each waiting as long again. */
  failWaiters(lock: string, error: unknown): void {
    for (const waiter of this.waiters.get(lock)?.splice(0) ?? []) waiter.reject(error);
  }
}
