package shop;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.redisson.api.RBucket;
import org.redisson.api.RScript;
import org.redisson.api.RedissonClient;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseCookie;
import org.springframework.http.ResponseEntity;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.web.bind.annotation.CookieValue;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** A buyer logs in, joins a queue, and polls for the result. queue.yaml is the flow. */
@RestController
@ConditionalOnBooleanProperty("shop.queue")
class QueueController {
  private static final String QUEUE = "shop:queue";
  private static final String RESULTS = "shop:results";
  private static final int LONGEST_QUEUE = 50;

  // One script takes requests and stores their orders, so a crash can neither lose nor repeat one.
  private static final String SERVE =
      """
      for _, request in ipairs(redis.call('LPOP', KEYS[1], 10) or {}) do
        local ticket, buyer = request:match('(%S+) (.*)')
        local result = 'sold out'
        if tonumber(redis.call('GET', KEYS[3]) or 0) > 0 then
          redis.call('DECR', KEYS[3])
          redis.call('RPUSH', KEYS[4], buyer)
          result = 'order placed'
        end
        redis.call('HSET', KEYS[2], ticket, result)
      end
      return 1
      """;

  private final RedissonClient redis;

  QueueController(RedissonClient redis) {
    this.redis = redis;
  }

  @PostMapping("/login")
  ResponseEntity<String> login(@RequestParam String buyer) {
    String id = UUID.randomUUID().toString();
    session(id).set(buyer, Duration.ofHours(1));
    ResponseCookie cookie = ResponseCookie.from("session", id).httpOnly(true).build();
    return ResponseEntity.ok().header(HttpHeaders.SET_COOKIE, cookie.toString()).body("welcome");
  }

  @PostMapping("/queue")
  ResponseEntity<Map<String, String>> join(@CookieValue("session") String id) {
    String buyer = session(id).get();
    if (buyer == null) {
      throw new ResponseStatusException(HttpStatus.UNAUTHORIZED);
    }
    if (redis.getList(QUEUE).size() >= LONGEST_QUEUE) {
      throw new ResponseStatusException(HttpStatus.TOO_MANY_REQUESTS);
    }
    String ticket = UUID.randomUUID().toString();
    redis.getList(QUEUE).add(ticket + " " + buyer);
    return ResponseEntity.accepted().body(Map.of("ticket", ticket));
  }

  @GetMapping("/queue/{ticket}")
  String result(@PathVariable String ticket) {
    return redis.<String, String>getMap(RESULTS).getOrDefault(ticket, "waiting");
  }

  @Scheduled(fixedDelay = 50)
  void serve() {
    List<Object> keys = List.of(QUEUE, RESULTS, StockController.STOCK, StockController.ORDERS);
    redis.getScript().eval(RScript.Mode.READ_WRITE, SERVE, RScript.ReturnType.BOOLEAN, keys);
  }

  private RBucket<String> session(String id) {
    return redis.getBucket("shop:session:" + id);
  }
}
