import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.gson.Gson;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.redisson.Redisson;
import org.redisson.api.RFencedLock;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Redisson's locks for lockbench --exec. The argument is lease, watchdog, fair or fenced. */
public final class Adapter {
  private record Request(long id, String op, String key, String owner, long ttl_ms, long wait_ms) {}

  /** A Redisson lock belongs to a thread, so an owner keeps one thread until it holds nothing. */
  private static final class Owner {
    final ExecutorService thread = Executors.newSingleThreadExecutor();
    RLock lock;
    int holds;
    Long fence;
  }

  private static final Gson JSON = new Gson();
  private static final Map<String, Owner> OWNERS = new ConcurrentHashMap<>();
  private static String kind;
  private static RedissonClient redisson;

  private Adapter() {}

  public static void main(String[] args) throws IOException {
    if (args.length != 1 || !List.of("lease", "watchdog", "fair", "fenced").contains(args[0])) {
      System.err.println("give one argument: lease, watchdog, fair or fenced");
      System.exit(2);
    }
    kind = args[0];
    System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "warn");
    System.out.println("{\"ready\": true, \"protocol\": 1}");
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    try {
      for (String line; (line = input.readLine()) != null; ) {
        dispatch(JSON.fromJson(line, Request.class));
      }
    } catch (RuntimeException e) {
      System.err.println(e);
      System.exit(1);
    }
    Runtime.getRuntime().halt(0); // without waiting for threads that wait for a lock
  }

  private static void dispatch(Request request) {
    if (request.op().equals("acquire")) {
      if (redisson == null) {
        redisson = connect(request.ttl_ms()); // the watchdog's lease is a setting of the client
      }
      OWNERS.computeIfAbsent(request.owner(), name -> new Owner());
    }
    Owner owner = OWNERS.get(request.owner());
    if (owner == null) {
      System.out.println(JSON.toJson(Map.of("id", request.id(), "ok", false)));
    } else {
      owner.thread.execute(() -> System.out.println(JSON.toJson(serve(request, owner))));
    }
  }

  private static RedissonClient connect(long leaseMillis) {
    URI url = URI.create(System.getenv("LOCKBENCH_REDIS"));
    Config config = new Config().setLockWatchdogTimeout(leaseMillis);
    if (url.getUserInfo() != null) {
      String[] login = url.getUserInfo().split(":", 2);
      config.setUsername(login[0].isEmpty() ? null : login[0]).setPassword(login[login.length - 1]);
    }
    config.useSingleServer()
        .setAddress(url.getScheme() + "://" + url.getHost() + ":" + url.getPort())
        .setDatabase(url.getPath().length() > 1 ? Integer.parseInt(url.getPath().substring(1)) : 0);
    return Redisson.create(config);
  }

  private static Map<String, Object> serve(Request request, Owner owner) {
    try {
      if (request.op().equals("release")) {
        owner.holds--;
        owner.lock.unlock();
        return Map.of("id", request.id(), "ok", true);
      }
      if (!acquire(request, owner)) {
        return Map.of("id", request.id(), "ok", false);
      }
      owner.holds++;
      return owner.fence == null
          ? Map.of("id", request.id(), "ok", true)
          : Map.of("id", request.id(), "ok", true, "fence", owner.fence);
    } catch (IllegalMonitorStateException e) {
      return Map.of("id", request.id(), "ok", false);
    } catch (InterruptedException | RuntimeException e) {
      return Map.of("id", request.id(), "error", e.toString());
    } finally {
      if (owner.holds == 0) {
        OWNERS.remove(request.owner()).thread.shutdown();
      }
    }
  }

  private static boolean acquire(Request request, Owner owner) throws InterruptedException {
    owner.lock = switch (kind) {
      case "fair" -> redisson.getFairLock(request.key());
      case "fenced" -> redisson.getFencedLock(request.key());
      default -> redisson.getLock(request.key());
    };
    if (owner.lock instanceof RFencedLock fenced) {
      Long token = fenced.tryLockAndGetToken(request.wait_ms(), request.ttl_ms(), MILLISECONDS);
      if (owner.holds == 0) {
        owner.fence = token; // Redisson raises it on re-entry; the holder goes on with its first
      }
      return token != null;
    }
    return kind.equals("lease")
        ? owner.lock.tryLock(request.wait_ms(), request.ttl_ms(), MILLISECONDS)
        : owner.lock.tryLock(request.wait_ms(), MILLISECONDS); // no lease given: the watchdog renews
  }
}
