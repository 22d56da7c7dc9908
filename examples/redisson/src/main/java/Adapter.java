import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.net.URI;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.stream.Stream;
import org.redisson.Redisson;
import org.redisson.api.RFencedLock;
import org.redisson.api.RLock;
import org.redisson.api.RPermitExpirableSemaphore;
import org.redisson.api.RReadWriteLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.redisson.config.EqualJitterDelay;

/** Redisson's locks for lockbench --exec. The argument is the kind of lock. */
public final class Adapter {
  private static final List<String> KINDS =
      List.of("lease", "watchdog", "fair", "fenced", "redlock", "semaphore", "read-write");
  private static final int PERMITS = Integer.getInteger("permits", 3);

  private Adapter() {}

  public static void main(String[] args) {
    String kind = args.length == 1 ? args[0] : "";
    if (!KINDS.contains(kind)) {
      System.err.println("give one of these as the argument: " + String.join(", ", KINDS));
      System.exit(2);
    }
    var claims = new HashMap<String, Object>();
    claims.put("cancel", true);
    claims.put("renewed", List.of("watchdog", "fair", "read-write").contains(kind));
    claims.put("reentrant", !kind.equals("semaphore"));
    claims.put("shared", kind.equals("read-write"));
    if (kind.equals("semaphore")) {
      claims.put("permits", PERMITS);
    }
    Protocol.serve(claims, ttl -> kind.equals("redlock") ? redlock(ttl) : oneServer(kind, ttl));
  }

  private static Protocol.Locks oneServer(String kind, long watchdogMillis) {
    RedissonClient redisson = connect(System.getenv("LOCKBENCH_REDIS"), watchdogMillis);
    return (key, ttl, wait, shared) -> switch (kind) {
      case "lease" -> {
        RLock lock = redisson.getLock(key);
        yield Protocol.Hold.when(lock.tryLock(wait, ttl, MILLISECONDS), lock::unlock);
      }
      case "fenced" -> {
        RFencedLock lock = redisson.getFencedLock(key);
        Long token = lock.tryLockAndGetToken(wait, ttl, MILLISECONDS);
        yield token == null ? null : new Protocol.Hold(lock::unlock, token);
      }
      case "semaphore" -> permit(redisson.getPermitExpirableSemaphore(key), ttl, wait);
      case "read-write" -> {
        RReadWriteLock lock = redisson.getReadWriteLock(key);
        yield renewed(shared ? lock.readLock() : lock.writeLock(), wait);
      }
      case "fair" -> renewed(redisson.getFairLock(key), wait);
      default -> renewed(redisson.getLock(key), wait);
    };
  }

  /** Given no lease, Redisson's watchdog renews the lock. */
  private static Protocol.Hold renewed(RLock lock, long wait) throws InterruptedException {
    return Protocol.Hold.when(lock.tryLock(wait, MILLISECONDS), lock::unlock);
  }

  private static Protocol.Hold permit(RPermitExpirableSemaphore semaphore, long ttl, long wait)
      throws InterruptedException {
    // Each time, because the key may be new, or Redis may have restarted without it.
    semaphore.trySetPermits(PERMITS);
    String id = semaphore.tryAcquire(wait, ttl, MILLISECONDS);
    return Protocol.Hold.when(id != null, () -> {
      if (!semaphore.tryRelease(id)) {
        throw new IllegalMonitorStateException();
      }
    });
  }

  /** For --exec NAME:redlock=COMMAND, which lists independent servers. */
  @SuppressWarnings("deprecation") // Redisson now advises its plain or fenced lock instead
  private static Protocol.Locks redlock(long watchdogMillis) {
    List<RedissonClient> clients = Stream.of(System.getenv("LOCKBENCH_REDLOCK").split(","))
        .map(url -> connect(url, watchdogMillis))
        .toList();
    return (key, ttl, wait, shared) -> {
      RLock lock = new org.redisson.RedissonRedLock(
          clients.stream().map(client -> client.getLock(key)).toArray(RLock[]::new));
      return Protocol.Hold.when(lock.tryLock(wait, ttl, MILLISECONDS), lock::unlock);
    };
  }

  private static RedissonClient connect(String address, long watchdogMillis) {
    URI url = URI.create(address);
    Config config = new Config().setLockWatchdogTimeout(watchdogMillis);
    if (url.getUserInfo() != null) {
      String[] login = url.getUserInfo().split(":", 2);
      config.setUsername(login[0].isEmpty() ? null : login[0]).setPassword(login[login.length - 1]);
    }
    // Redisson's timeout of 3 s and its pause of 1 to 2 s before a retry suit its lease of 30 s.
    // A short lease needs shorter ones, or a single failed renewal would outlast it.
    Duration pause = Duration.ofMillis(Math.min(1000, watchdogMillis / 30 + 1));
    config.useSingleServer()
        .setTimeout((int) Math.min(3000, watchdogMillis / 3))
        .setRetryDelay(new EqualJitterDelay(pause, pause.multipliedBy(2)))
        .setAddress(url.getScheme() + "://" + url.getHost() + ":" + url.getPort())
        .setDatabase(url.getPath().length() > 1 ? Integer.parseInt(url.getPath().substring(1)) : 0);
    return Redisson.create(config);
  }
}
