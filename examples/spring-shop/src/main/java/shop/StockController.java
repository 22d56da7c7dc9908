package shop;

import java.util.List;
import org.redisson.api.RScript;
import org.redisson.api.RedissonClient;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** The classic endpoint: read the stock, work, and write it back with an order. */
@RestController
class StockController {
  static final String STOCK = "shop:stock";
  static final String ORDERS = "shop:orders";
  private static final String WRITE =
      "redis.call('SET', KEYS[1], ARGV[1]) redis.call('RPUSH', KEYS[2], ARGV[2]) return 1";

  private final RedissonClient redis;
  private final StockLock lock;
  private final Shop.Settings settings;

  StockController(RedissonClient redis, StockLock lock, Shop.Settings settings) {
    this.redis = redis;
    this.lock = lock;
    this.settings = settings;
  }

  @RequestMapping("/deductStock")
  String deductStock(@RequestParam String buyer) throws Exception {
    return lock.holding(() -> buy(buyer));
  }

  private String buy(String buyer) throws InterruptedException {
    long stock = redis.getAtomicLong(STOCK).get();
    if (stock <= 0) {
      return "sold out";
    }
    Thread.sleep(settings.work().toMillis());
    redis
        .getScript()
        .eval(RScript.Mode.READ_WRITE, WRITE, RScript.ReturnType.BOOLEAN, List.of(STOCK, ORDERS), stock - 1, buyer);
    return "order placed";
  }
}
