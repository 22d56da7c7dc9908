package shop;

import org.redisson.api.RedissonClient;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** The two variants of {@link OrderService}, and the endpoints that a test resets and counts with. */
@RestController
@ConditionalOnProperty("shop.mysql")
class OrderController {
  private final OrderService orders;
  private final RedissonClient redis;
  private final JdbcClient sql;

  OrderController(OrderService orders, RedissonClient redis, JdbcClient sql) {
    this.orders = orders;
    this.redis = redis;
    this.sql = sql;
  }

  @RequestMapping("/lock-inside-transaction")
  String lockInsideTransaction(@RequestParam String buyer) {
    return orders.lockInsideTransaction(buyer);
  }

  @RequestMapping("/transaction-inside-lock")
  String transactionInsideLock(@RequestParam String buyer) {
    return orders.transactionInsideLock(buyer);
  }

  @RequestMapping("/reset")
  void reset(@RequestParam long stock) {
    sql.sql("CREATE TABLE IF NOT EXISTS stock (id INT PRIMARY KEY, units BIGINT)").update();
    sql.sql("CREATE TABLE IF NOT EXISTS orders (id SERIAL, buyer VARCHAR(64), INDEX (buyer))").update();
    sql.sql("DELETE FROM orders").update();
    sql.sql("REPLACE INTO stock VALUES (1, ?)").param(stock).update();
    // An instance that was killed leaves its lock behind for a lease.
    redis.getKeys().deleteByPattern(OrderService.LOCK_PREFIX + "*");
  }

  @GetMapping("/orders")
  String buyers() {
    return String.join("\n", sql.sql("SELECT buyer FROM orders").query(String.class).list());
  }

  @GetMapping("/stock")
  long stock() {
    return sql.sql("SELECT units FROM stock").query(Long.class).single();
  }
}
