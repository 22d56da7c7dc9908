import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.redisson.Redisson;
import org.redisson.api.RFencedLock;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Redisson's locks for lockbench --exec. The argument is the kind of lock. */
public final class Adapter {
  private Adapter() {}

  public static void main(String[] args) {
    String kind = args.length == 1 ? args[0] : "";
    if (!List.of("lease", "watchdog", "fair", "fenced", "redlock").contains(kind)) {
      System.err.println("give one argument: lease, watchdog, fair, fenced or redlock");
      System.exit(2);
    }
    boolean renewed = kind.equals("watchdog") || kind.equals("fair");
    Protocol.serve(
        Map.of("reentrant", true, "renewed", renewed),
        ttl -> kind.equals("redlock") ? redlock(ttl) : oneServer(kind, ttl));
  }

  private static Protocol.Locks oneServer(String kind, long watchdogMillis) {
    RedissonClient redisson = connect(System.getenv("LOCKBENCH_REDIS"), watchdogMillis);
    return (key, ttl, wait) -> {
      if (kind.equals("fenced")) {
        RFencedLock lock = redisson.getFencedLock(key);
        Long token = lock.tryLockAndGetToken(wait, ttl, MILLISECONDS);
        return token == null ? null : new Protocol.Hold(lock::unlock, token);
      }
      RLock lock = kind.equals("fair") ? redisson.getFairLock(key) : redisson.getLock(key);
      boolean granted = kind.equals("lease")
          ? lock.tryLock(wait, ttl, MILLISECONDS)
          : lock.tryLock(wait, MILLISECONDS); // no lease given: the watchdog renews
      return Protocol.Hold.when(granted, lock::unlock);
    };
  }

  /** For --exec NAME:redlock=COMMAND, which lists independent servers. */
  @SuppressWarnings("deprecation") // Redisson now advises its plain or fenced lock instead
  private static Protocol.Locks redlock(long watchdogMillis) {
    List<RedissonClient> clients = Stream.of(System.getenv("LOCKBENCH_REDLOCK").split(","))
        .map(url -> connect(url, watchdogMillis))
        .toList();
    return (key, ttl, wait) -> {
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
    config.useSingleServer()
        .setAddress(url.getScheme() + "://" + url.getHost() + ":" + url.getPort())
        .setDatabase(url.getPath().length() > 1 ? Integer.parseInt(url.getPath().substring(1)) : 0);
    return Redisson.create(config);
  }
}
