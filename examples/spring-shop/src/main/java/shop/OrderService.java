package shop;

import java.util.function.Supplier;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;

/** Sells one unit to each person, with a lock on the person and a transaction in MySQL. */
@Service
@ConditionalOnProperty("shop.mysql")
class OrderService {
  static final String LOCK_PREFIX = "shop:buyer:";

  private final RedissonClient redis;
  private final JdbcClient sql;
  private final TransactionTemplate transaction;

  OrderService(RedissonClient redis, JdbcClient sql, TransactionTemplate transaction) {
    this.redis = redis;
    this.sql = sql;
    this.transaction = transaction;
  }

  /**
   * Wrong. Spring commits after this method has returned, and by then the lock is free. A second
   * click can acquire it and find no order, because the first click's order is not yet visible.
   */
  @Transactional
  public String lockInsideTransaction(String buyer) {
    return locked(buyer, () -> sell(buyer));
  }

  /** Right. The order is committed before the lock is released. */
  public String transactionInsideLock(String buyer) {
    return locked(buyer, () -> transaction.execute(status -> sell(buyer)));
  }

  private String locked(String buyer, Supplier<String> purchase) {
    RLock lock = redis.getLock(LOCK_PREFIX + buyer);
    lock.lock();
    try {
      return purchase.get();
    } finally {
      lock.unlock();
    }
  }

  private String sell(String buyer) {
    if (sql.sql("SELECT COUNT(*) FROM orders WHERE buyer = ?").param(buyer).query(Long.class).single() > 0) {
      return "one each";
    }
    if (sql.sql("UPDATE stock SET units = units - 1 WHERE units > 0").update() == 0) {
      return "sold out";
    }
    sql.sql("INSERT INTO orders (buyer) VALUES (?)").param(buyer).update();
    return "order placed";
  }
}
