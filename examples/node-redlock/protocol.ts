// The protocol of lockbench --exec, for any Node lock.
import { createInterface } from "node:readline";

/** Frees a hold, and tells whether it still was one. */
export type Release = () => Promise<boolean>;
/** Gives undefined for a wait that ran out. */
export type Acquire = (key: string, ttlMs: number, waitMs: number) => Promise<Release | undefined>;

interface Claims {
  lease_ms?: number;
  renewed?: boolean;
  reentrant?: boolean;
}

interface Request {
  id: number;
  op: "acquire" | "release";
  key: string;
  owner: string;
  ttl_ms: number; // acquire only
  wait_ms: number; // acquire only
}

function say(message: object): void {
  console.log(JSON.stringify(message));
}

export async function serve(acquire: Acquire, claims: Claims): Promise<never> {
  const held = new Map<string, Release>();

  async function perform({ op, key, owner, ttl_ms, wait_ms }: Request): Promise<boolean> {
    const hold = JSON.stringify([key, owner]);
    if (op === "release") {
      const release = held.get(hold);
      held.delete(hold);
      return release !== undefined && release();
    }
    const release = await acquire(key, ttl_ms, wait_ms);
    if (release) held.set(hold, release);
    return release !== undefined;
  }

  say({ ready: true, protocol: 1, ...claims });
  for await (const line of createInterface({ input: process.stdin })) {
    const request = JSON.parse(line) as Request;
    perform(request).then(
      (ok) => say({ id: request.id, ok }),
      (error: unknown) => say({ id: request.id, error: String(error) }),
    );
  }
  process.exit(0);
}
