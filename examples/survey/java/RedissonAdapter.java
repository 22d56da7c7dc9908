import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.Map;
import org.redisson.Redisson;
import org.redisson.client.codec.StringCodec;
import org.redisson.config.Config;

/** Redisson's RLock with its watchdog, in calls that Redisson 3.12 has too. */
public final class RedissonAdapter {
  private RedissonAdapter() {}

  public static void main(String[] args) {
    Protocol.serve(Map.of("reentrant", true, "renewed", true), watchdogMillis -> {
      var config = new Config().setLockWatchdogTimeout(watchdogMillis);
      config.setCodec(StringCodec.INSTANCE); // the default of 3.12 does not load on Java 17
      config.useSingleServer().setAddress(System.getenv("LOCKBENCH_REDIS"));
      var redisson = Redisson.create(config);
      return (key, ttl, wait, shared) -> {
        var lock = redisson.getLock(key);
        return Protocol.Hold.when(lock.tryLock(wait, MILLISECONDS), lock::unlock);
      };
    });
  }
}
