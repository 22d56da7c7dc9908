package shop;

import com.zaxxer.hikari.HikariDataSource;
import java.net.URI;
import java.time.Duration;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;
import org.redisson.config.Config;
import org.redisson.config.ConstantDelay;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.scheduling.annotation.EnableScheduling;

/**
 * A flash sale's service in three designs: {@link StockController} keeps the stock in Redis under a
 * lock, {@link QueueController} adds a login and a queue, and {@link OrderController} uses MySQL.
 */
@SpringBootApplication(exclude = DataSourceAutoConfiguration.class)
@EnableScheduling
@EnableConfigurationProperties(Shop.Settings.class)
public class Shop {
  @ConfigurationProperties("shop")
  record Settings(String redis, URI mysql, String lock, Duration lease, Duration work) {}

  public static void main(String[] args) {
    SpringApplication.run(Shop.class, args);
  }

  @Bean(destroyMethod = "shutdown")
  RedissonClient redis(Settings settings) {
    Config config = new Config().setCodec(StringCodec.INSTANCE);
    // A write that is sent again would be a second order, so there is one patient try.
    config
        .useSingleServer()
        .setAddress(settings.redis())
        .setRetryAttempts(0)
        .setRetryDelay(new ConstantDelay(Duration.ofSeconds(30)))
        .setTimeout(30_000);
    return Redisson.create(config);
  }

  @Bean
  @ConditionalOnProperty("shop.mysql")
  HikariDataSource mysql(Settings settings) {
    URI url = settings.mysql();
    String[] login = url.getUserInfo().split(":", 2);
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl("jdbc:mariadb://" + url.getHost() + ":" + url.getPort() + url.getPath());
    pool.setUsername(login[0]);
    pool.setPassword(login.length > 1 ? login[1] : "");
    return pool;
  }

  @Bean
  StockLock stockLock(Settings settings, RedissonClient redis) {
    return switch (settings.lock()) {
      case "synchronized" -> new StockLock.Synchronized();
      case "setnx" -> new StockLock.SetNx(redis, settings.lease());
      case "redisson" -> new StockLock.Redisson(redis, settings.lease());
      default -> throw new IllegalArgumentException("shop.lock is synchronized, setnx or redisson");
    };
  }
}
