import com.google.gson.Gson;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** The protocol of lockbench --exec, for any Java lock. */
final class Protocol {
  /** Connects at the first acquire, since many clients take the lease as a setting. */
  interface Connector {
    Locks connect(long ttlMillis) throws Exception;
  }

  interface Locks {
    /** Returns null for a wait that ran out. A cancel interrupts the calling thread. */
    Hold acquire(String key, long ttlMillis, long waitMillis, boolean shared) throws Exception;
  }

  interface Release {
    /** Throws IllegalMonitorStateException for a hold that was lost. */
    void run() throws Exception;
  }

  record Hold(Release release, Long fence) {
    static Hold when(boolean granted, Release release) {
      return granted ? new Hold(release, null) : null;
    }
  }

  private record Request(
      long id, String op, String key, String owner, long ttl_ms, long wait_ms, String mode, long acquire) {}

  /** A Java lock belongs to a thread, so an owner keeps one thread until it holds nothing. */
  private static final class Owner {
    final ExecutorService thread = Executors.newSingleThreadExecutor();
    final Map<String, Deque<Hold>> holds = new HashMap<>();
    private long cancelled;
    private long running;
    private Thread acquiring;

    /** The cancel may come before its acquire has started, or after it has ended. */
    synchronized void cancel(long id) {
      cancelled = id;
      if (running == id) {
        acquiring.interrupt();
      }
    }

    Hold acquire(Request request) throws Exception {
      synchronized (this) {
        if (cancelled == request.id()) {
          return null;
        }
        running = request.id();
        acquiring = Thread.currentThread();
      }
      try {
        return locks.acquire(request.key(), request.ttl_ms(), request.wait_ms(), "shared".equals(request.mode()));
      } finally {
        synchronized (this) {
          running = 0;
          Thread.interrupted(); // or a late interrupt would strike the release
        }
      }
    }
  }

  private static final Gson JSON = new Gson();
  private static final Map<String, Owner> OWNERS = new ConcurrentHashMap<>();
  private static Locks locks;

  private Protocol() {}

  static void serve(Map<String, Object> claims, Connector connector) {
    System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "warn");
    var ready = new HashMap<>(claims);
    ready.putAll(Map.of("ready", true, "protocol", 1));
    System.out.println(JSON.toJson(ready));
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    try {
      for (String line; (line = input.readLine()) != null; ) {
        dispatch(JSON.fromJson(line, Request.class), connector);
      }
    } catch (Exception e) {
      System.err.println(e);
      System.exit(1);
    }
    Runtime.getRuntime().halt(0); // without waiting for threads that wait for a lock
  }

  private static void dispatch(Request request, Connector connector) throws Exception {
    if (request.op().equals("acquire")) {
      if (locks == null) {
        locks = connector.connect(request.ttl_ms());
      }
      OWNERS.computeIfAbsent(request.owner(), name -> new Owner());
    }
    Owner owner = OWNERS.get(request.owner());
    if (owner == null) {
      System.out.println(JSON.toJson(Map.of("id", request.id(), "ok", false)));
    } else if (request.op().equals("cancel")) {
      owner.cancel(request.acquire());
      System.out.println(JSON.toJson(Map.of("id", request.id(), "ok", true)));
    } else {
      owner.thread.execute(() -> System.out.println(JSON.toJson(answer(request, owner))));
    }
  }

  private static Map<String, Object> answer(Request request, Owner owner) {
    Deque<Hold> holds = owner.holds.computeIfAbsent(request.key(), key -> new ArrayDeque<>());
    var reply = new HashMap<String, Object>(Map.of("id", request.id()));
    try {
      if (request.op().equals("release")) {
        Hold hold = holds.pollLast();
        if (hold != null) {
          hold.release().run();
        }
        reply.put("ok", hold != null);
      } else {
        Hold hold = owner.acquire(request);
        if (hold != null) {
          holds.addLast(hold);
          reply.put("fence", holds.getFirst().fence()); // on re-entry the holder keeps its first
        }
        reply.put("ok", hold != null);
      }
    } catch (Exception e) {
      if (e instanceof IllegalMonitorStateException || interrupted(e)) {
        reply.put("ok", false);
      } else {
        reply.put("error", e.toString());
      }
    }
    owner.holds.values().removeIf(Deque::isEmpty);
    if (owner.holds.isEmpty()) {
      OWNERS.remove(request.owner()).thread.shutdown();
    }
    return reply;
  }

  /** Libraries often wrap the InterruptedException in one of their own. */
  private static boolean interrupted(Throwable e) {
    return e != null && (e instanceof InterruptedException || interrupted(e.getCause()));
  }
}
