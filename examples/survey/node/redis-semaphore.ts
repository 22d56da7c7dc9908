// redis-semaphore's Mutex, which renews by default.
import { Redis } from "ioredis";
import { Mutex } from "redis-semaphore";
import { type Release, serve } from "../../node-redlock/protocol.js";

const redis = new Redis(process.env.LOCKBENCH_REDIS ?? "", { commandTimeout: 5000 });
// A lost lock and a failed renewal are unhandled rejections, which would end the process.
process.on("unhandledRejection", (error) => console.error(String(error)));

async function acquire(key: string, lockTimeout: number, waitMs: number): Promise<Release | undefined> {
  const wait = waitMs > 0 ? { acquireTimeout: waitMs } : { acquireAttemptsLimit: 1 };
  const mutex = new Mutex(redis, key, { lockTimeout, ...wait });
  if (!(await mutex.tryAcquire())) return undefined;
  return async () => {
    const held = mutex.isAcquired;
    await mutex.release();
    return held;
  };
}

await serve(acquire, { renewed: true, reentrant: false });
