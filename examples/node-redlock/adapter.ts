// Node's redlock, on one Redis server, for lockbench --exec.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import Redlock from "redlock";

interface Request {
  id: number;
  op: "acquire" | "release";
  key: string;
  owner: string;
  ttl_ms: number; // acquire only
  wait_ms: number; // acquire only
}

// ioredis takes a script's arguments as one array, as redlock passes them, though its types do not.
const redis: unknown = new Redis(process.env.LOCKBENCH_REDIS ?? "", { commandTimeout: 5000 });
// redlock limits a wait by counting tries, so acquire repeats single tries until its deadline.
const redlock = new Redlock([redis as Redlock.CompatibleRedisClient], { retryCount: 0 });
const held = new Map<string, Redlock.Lock>();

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

async function acquire({ key, owner, ttl_ms, wait_ms }: Request): Promise<boolean> {
  const deadline = performance.now() + wait_ms;
  for (;;) {
    const lock = await granted(() => redlock.lock(key, ttl_ms));
    if (lock) held.set(owner, lock.value);
    const left = deadline - performance.now();
    if (lock || left <= 0) return lock !== undefined;
    await sleep(Math.min(left, 100 + Math.random() * 200)); // redlock's default pause
  }
}

async function release({ owner }: Request): Promise<boolean> {
  const lock = held.get(owner);
  held.delete(owner);
  return lock !== undefined && (await granted(() => lock.unlock())) !== undefined;
}

function say(message: object): void {
  console.log(JSON.stringify(message));
}

say({ ready: true, protocol: 1 });
for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line) as Request;
  (request.op === "acquire" ? acquire(request) : release(request)).then(
    (ok) => say({ id: request.id, ok }),
    (error: unknown) => say({ id: request.id, error: String(error) }),
  );
}
process.exit(0);
