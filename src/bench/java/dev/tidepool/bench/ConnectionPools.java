package dev.tidepool.bench;

import com.zaxxer.hikari.HikariDataSource;
import dev.tidepool.api.ITask;
import io.agroal.api.AgroalDataSource;
import io.agroal.api.configuration.supplier.AgroalDataSourceConfigurationSupplier;
import io.vertx.core.Vertx;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import javax.sql.DataSource;
import org.apache.hc.client5.http.classic.methods.HttpGet;
import org.apache.hc.client5.http.config.RequestConfig;
import org.apache.hc.client5.http.impl.classic.BasicHttpClientResponseHandler;
import org.apache.hc.client5.http.impl.classic.CloseableHttpClient;
import org.apache.hc.client5.http.impl.classic.HttpClients;
import org.apache.hc.client5.http.impl.io.PoolingHttpClientConnectionManagerBuilder;
import org.apache.hc.core5.util.Timeout;

/** Real pools of ten connections: to PostgreSQL, or to an HTTP server on loopback. */
final class ConnectionPools {
  private static final int CONNECTIONS = 10;
  private static final double SIGMA = 0.3;

  /** Takes a connection, and keeps it while the server waits for so long. */
  interface Pooled {
    void hold(double millis) throws Exception;

    /** Calls whose lengths vary around that mean. */
    default ITask calls(double millis) {
      return () ->
          hold(
              millis
                  * Math.exp(ThreadLocalRandom.current().nextGaussian(-SIGMA * SIGMA / 2, SIGMA)));
    }
  }

  private ConnectionPools() {}

  /** A caller gives up when it has waited for a connection for {@code patience}. */
  static Pooled open(String library, String jdbcUrl, Duration patience) throws Exception {
    Pooled pooled =
        switch (library) {
          case "hikari" -> sleepsIn(hikari(jdbcUrl, patience));
          case "agroal" -> sleepsIn(agroal(jdbcUrl, patience));
          default -> apache(patience);
        };
    // Loads the client's classes.
    pooled.hold(1);
    return pooled;
  }

  private static DataSource hikari(String jdbcUrl, Duration patience) {
    HikariDataSource source = new HikariDataSource();
    source.setJdbcUrl(jdbcUrl);
    source.setMaximumPoolSize(CONNECTIONS);
    source.setConnectionTimeout(patience.toMillis());
    return source;
  }

  private static DataSource agroal(String jdbcUrl, Duration patience) throws SQLException {
    return AgroalDataSource.from(
        new AgroalDataSourceConfigurationSupplier()
            .connectionPoolConfiguration(
                pool ->
                    pool.maxSize(CONNECTIONS)
                        .acquisitionTimeout(patience)
                        .connectionFactoryConfiguration(factory -> factory.jdbcUrl(jdbcUrl))));
  }

  private static Pooled sleepsIn(DataSource source) {
    return millis -> {
      try (Connection connection = source.getConnection();
          PreparedStatement sleep = connection.prepareStatement("SELECT pg_sleep(?)")) {
        sleep.setDouble(1, millis / 1_000);
        sleep.execute();
      }
    };
  }

  private static Pooled apache(Duration patience) {
    Vertx vertx = Vertx.vertx();
    int port =
        vertx
            .createHttpServer()
            .requestHandler(
                request ->
                    vertx.setTimer(
                        Long.parseLong(request.path().substring(1)),
                        id -> request.response().end("ok")))
            .listen(0, "127.0.0.1")
            .await()
            .actualPort();
    CloseableHttpClient client =
        HttpClients.custom()
            .setConnectionManager(
                PoolingHttpClientConnectionManagerBuilder.create()
                    .setMaxConnPerRoute(CONNECTIONS)
                    .build())
            .setDefaultRequestConfig(
                RequestConfig.custom().setConnectionRequestTimeout(Timeout.of(patience)).build())
            .disableAutomaticRetries()
            .build();
    return millis ->
        client.execute(
            new HttpGet("http://127.0.0.1:" + port + "/" + Math.max(1, Math.round(millis))),
            new BasicHttpClientResponseHandler());
  }
}
