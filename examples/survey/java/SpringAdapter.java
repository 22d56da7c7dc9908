import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.ConcurrentModificationException;
import java.util.Map;
import java.util.concurrent.locks.Lock;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.integration.redis.util.RedisLockRegistry;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

/** Spring Integration's RedisLockRegistry, renewed. The argument is SPIN_LOCK or PUB_SUB_LOCK. */
public final class SpringAdapter {
  private SpringAdapter() {}

  public static void main(String[] args) {
    Protocol.serve(Map.of("reentrant", true, "renewed", true, "cancel", true), expireAfter -> {
      var connections = new LettuceConnectionFactory(
          LettuceConnectionFactory.createRedisConfiguration(System.getenv("LOCKBENCH_REDIS")));
      connections.start();
      var scheduler = new ThreadPoolTaskScheduler();
      scheduler.initialize();
      var registry = new RedisLockRegistry(connections, "locks", expireAfter);
      registry.setRedisLockType(RedisLockRegistry.RedisLockType.valueOf(args[0]));
      registry.setRenewalTaskScheduler(scheduler);
      return (key, ttl, wait, shared) -> {
        Lock lock = registry.obtain(key);
        return Protocol.Hold.when(lock.tryLock(wait, MILLISECONDS), () -> unlock(lock));
      };
    });
  }

  private static void unlock(Lock lock) {
    try {
      lock.unlock();
    } catch (ConcurrentModificationException lost) {
      throw new IllegalMonitorStateException();
    }
  }
}
