// @sesamecare-oss/redlock's `using`, which renews.
import { setTimeout as sleep } from "node:timers/promises";
import { ExecutionError, Redlock, ResourceLockedError } from "@sesamecare-oss/redlock";
import { Redis } from "ioredis";
import { type Release, serve } from "../../node-redlock/protocol.js";

const redis = new Redis(process.env.LOCKBENCH_REDIS ?? "", { commandTimeout: 5000 });
// It limits a wait by counting tries, so acquire repeats single tries until its deadline.
const redlock = new Redlock([redis], { retryCount: 0 });

async function refused(error: unknown): Promise<boolean> {
  if (!(error instanceof ExecutionError)) return false;
  const votes = (await Promise.all(error.attempts)).flatMap((attempt) => [...attempt.votesAgainst.values()]);
  return votes.every((vote) => vote instanceof ResourceLockedError);
}

function hold(key: string, ttlMs: number): Promise<Release> {
  return new Promise((grant, fail) => {
    const routine = (): Promise<void> =>
      new Promise((finish) =>
        grant(async () => {
          finish();
          return use.then(
            () => true,
            async (error: unknown) => {
              if (await refused(error)) return false;
              throw error;
            },
          );
        }),
      );
    const use: Promise<void> = redlock.using([key], ttlMs, { automaticExtensionThreshold: Math.floor(ttlMs / 2) }, routine);
    use.catch(fail);
  });
}

async function acquire(key: string, ttlMs: number, waitMs: number): Promise<Release | undefined> {
  const deadline = performance.now() + waitMs;
  for (;;) {
    try {
      return await hold(key, ttlMs);
    } catch (error) {
      if (!(await refused(error))) throw error;
    }
    const left = deadline - performance.now();
    if (left <= 0) return undefined;
    await sleep(Math.min(left, 100 + Math.random() * 200)); // its default pause
  }
}

await serve(acquire, { renewed: true, reentrant: false });
