// Node's redlock, on one Redis server, for lockbench --exec.
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import Redlock from "redlock";
import { type Release, serve } from "./protocol.js";

// ioredis takes a script's arguments as one array, as redlock passes them, though its types do not.
const redis: unknown = new Redis(process.env.LOCKBENCH_REDIS ?? "", { commandTimeout: 5000 });
// redlock limits a wait by counting tries, so acquire repeats single tries until its deadline.
const redlock = new Redlock([redis as Redlock.CompatibleRedisClient], { retryCount: 0 });

// redlock reports a server's error like a refusal, and tells the difference only here.
let lastError: unknown;
redlock.on("clientError", (error: unknown) => (lastError = error));

async function granted<T>(call: () => PromiseLike<T>): Promise<{ value: T } | undefined> {
  const before = lastError;
  try {
    return { value: await call() };
  } catch (error) {
    if (!(error instanceof Redlock.LockError)) throw error;
    if (lastError !== before) throw lastError;
    return undefined;
  }
}

async function acquire(key: string, ttlMs: number, waitMs: number): Promise<Release | undefined> {
  const deadline = performance.now() + waitMs;
  for (;;) {
    const lock = await granted(() => redlock.lock(key, ttlMs));
    if (lock) return async () => (await granted(() => lock.value.unlock())) !== undefined;
    const left = deadline - performance.now();
    if (left <= 0) return undefined;
    await sleep(Math.min(left, 100 + Math.random() * 200)); // redlock's default pause
  }
}

await serve(acquire, { renewed: false, reentrant: false });
