import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.retry.ExponentialBackoffRetry;

/** Curator's InterProcessMutex. */
public final class CuratorAdapter {
  private static final int SESSION_MILLIS = 4000;

  private CuratorAdapter() {}

  public static void main(String[] args) {
    Protocol.serve(Map.of("lease_ms", SESSION_MILLIS, "reentrant", true, "renewed", true), unused -> {
      var client = CuratorFrameworkFactory.newClient(
          System.getenv("LOCKBENCH_ZOOKEEPER"), SESSION_MILLIS, SESSION_MILLIS, new ExponentialBackoffRetry(1000, 3));
      client.start();
      client.blockUntilConnected();
      // Re-entry goes by the mutex and the thread.
      Map<String, InterProcessMutex> mutexes = new ConcurrentHashMap<>();
      return (key, ttl, wait) -> {
        var mutex = mutexes.computeIfAbsent(key, name -> new InterProcessMutex(client, "/" + name));
        return Protocol.Hold.when(mutex.acquire(wait, MILLISECONDS), mutex::release);
      };
    });
  }
}
