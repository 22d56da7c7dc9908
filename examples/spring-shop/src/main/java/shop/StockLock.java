package shop;

import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.redisson.api.RBucket;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;

/** Keeps buyers apart while one of them reads and writes the stock. */
interface StockLock {
  String KEY = "shop:lock";

  String holding(Callable<String> purchase) throws Exception;

  /** Keeps out the requests of this instance, and no other's. */
  final class Synchronized implements StockLock {
    @Override
    public synchronized String holding(Callable<String> purchase) throws Exception {
      return purchase.call();
    }
  }

  /** SET NX with an expiry, and a release that checks the owner. */
  record SetNx(RedissonClient redis, Duration lease) implements StockLock {
    @Override
    public String holding(Callable<String> purchase) throws Exception {
      RBucket<String> lock = redis.getBucket(KEY);
      String owner = UUID.randomUUID().toString();
      while (!lock.setIfAbsent(owner, lease.isZero() ? Duration.ofSeconds(30) : lease)) {
        Thread.sleep(20);
      }
      try {
        return purchase.call();
      } finally {
        lock.compareAndSet(owner, null);
      }
    }
  }

  /** Redisson's RLock. Giving it a lease turns its watchdog off. */
  record Redisson(RedissonClient redis, Duration lease) implements StockLock {
    @Override
    public String holding(Callable<String> purchase) throws Exception {
      RLock lock = redis.getLock(KEY);
      lock.lock(lease.isZero() ? -1 : lease.toMillis(), TimeUnit.MILLISECONDS);
      try {
        return purchase.call();
      } finally {
        if (lock.isHeldByCurrentThread()) {
          lock.unlock();
        }
      }
    }
  }
}
