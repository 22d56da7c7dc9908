import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessReadWriteLock;
import org.apache.curator.framework.recipes.locks.InterProcessSemaphoreV2;
import org.apache.curator.retry.ExponentialBackoffRetry;

/** Curator's locks. The argument is mutex, semaphore or read-write. */
public final class CuratorAdapter {
  private static final int SESSION_MILLIS = 4000;
  private static final int PERMITS = 3;

  private CuratorAdapter() {}

  public static void main(String[] args) {
    String kind = args[0];
    var claims = new HashMap<String, Object>(Map.of("lease_ms", SESSION_MILLIS, "renewed", true, "cancel", true));
    claims.put("reentrant", !kind.equals("semaphore"));
    claims.put("shared", kind.equals("read-write"));
    if (kind.equals("semaphore")) {
      claims.put("permits", PERMITS);
    }
    Protocol.serve(claims, unused -> {
      var client = CuratorFrameworkFactory.newClient(
          System.getenv("LOCKBENCH_ZOOKEEPER"), SESSION_MILLIS, SESSION_MILLIS, new ExponentialBackoffRetry(1000, 3));
      client.start();
      client.blockUntilConnected();
      return switch (kind) {
        case "semaphore" -> semaphores(client);
        case "read-write" -> readWriteLocks(client);
        default -> mutexes(client);
      };
    });
  }

  /** Re-entry goes by the mutex and the thread, so each key keeps its mutex. */
  private static Protocol.Locks mutexes(CuratorFramework client) {
    Map<String, InterProcessMutex> mutexes = new ConcurrentHashMap<>();
    return (key, ttl, wait, shared) ->
        take(mutexes.computeIfAbsent(key, name -> new InterProcessMutex(client, "/" + name)), wait);
  }

  private static Protocol.Locks readWriteLocks(CuratorFramework client) {
    Map<String, InterProcessReadWriteLock> locks = new ConcurrentHashMap<>();
    return (key, ttl, wait, shared) -> {
      var lock = locks.computeIfAbsent(key, name -> new InterProcessReadWriteLock(client, "/" + name));
      return take(shared ? lock.readLock() : lock.writeLock(), wait);
    };
  }

  private static Protocol.Locks semaphores(CuratorFramework client) {
    return (key, ttl, wait, shared) -> {
      var lease = new InterProcessSemaphoreV2(client, "/" + key, PERMITS).acquire(wait, MILLISECONDS);
      return lease == null ? null : new Protocol.Hold(lease::close, null);
    };
  }

  private static Protocol.Hold take(InterProcessMutex mutex, long wait) throws Exception {
    return Protocol.Hold.when(mutex.acquire(wait, MILLISECONDS), mutex::release);
  }
}
