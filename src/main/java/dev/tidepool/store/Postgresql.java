package dev.tidepool.store;

import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.pgclient.PgBuilder;
import io.vertx.pgclient.PgConnectOptions;
import io.vertx.pgclient.pubsub.PgSubscriber;
import io.vertx.sqlclient.Pool;
import io.vertx.sqlclient.SqlConnection;
import io.vertx.sqlclient.Tuple;
import java.util.List;

/** Nodes skip each other's locked rows, and hear of new tasks through LISTEN. */
record Postgresql(Pool connections, PgSubscriber subscriber) implements Database {
  /** One each for claims, outcomes, renewals and enqueues, and two for all else. */
  private static final int CONNECTIONS = 6;

  static Future<Database> open(Vertx vertx, StoreOptions options) {
    PgConnectOptions connect;
    try {
      connect =
          PgConnectOptions.fromUri(options.url)
              .setCachePreparedStatements(true)
              .setPreparedStatementCacheSqlFilter(sql -> true);
    } catch (IllegalArgumentException quotesThePassword) {
      return Future.failedFuture(
          new IllegalArgumentException("url must be postgresql://user@host:port/database"));
    }
    if (options.password != null) {
      connect.setPassword(options.password);
    }
    // A queue goes from empty to huge faster than its statistics do. Every statement has its index.
    for (String choice : List.of("seqscan", "bitmapscan", "hashjoin", "mergejoin", "sort")) {
      connect.addProperty("enable_" + choice, "off");
    }
    connect
        .addProperty("jit", "off")
        .addProperty("client_min_messages", "error")
        .addProperty("default_transaction_isolation", "read committed")
        .addProperty("application_name", "tidepool")
        // A node that freezes in a migration, or a statement that waits for ever, must let go.
        .addProperty("idle_in_transaction_session_timeout", "30s")
        .addProperty("statement_timeout", "30s");
    return Future.succeededFuture(
        new Postgresql(
            PgBuilder.pool()
                .using(vertx)
                .connectingTo(connect)
                .with(new io.vertx.sqlclient.PoolOptions().setMaxSize(CONNECTIONS))
                .build(),
            PgSubscriber.subscriber(vertx, connect).reconnectPolicy(tries -> 1_000L)));
  }

  @Override
  public String name() {
    return "postgresql";
  }

  @Override
  public String translate(String sql) {
    // As a subquery, the clock is worked out once and not for each row. Locked rows are
    // found again by their place, which also keeps the planner from choosing them twice.
    return sql.replace(
            "NOW", "(SELECT CAST(extract(epoch FROM statement_timestamp()) * 1000 AS bigint))")
        .replaceAll(
            "(?s)seq IN \\(SELECT seq (FROM .*SKIP_LOCKED)\\)",
            "ctid = ANY (ARRAY(SELECT ctid $1))")
        .replaceAll(
            "ROWS\\((\\$\\d)\\)",
            "jsonb_array_elements($1::text::jsonb) WITH ORDINALITY AS j(value, key)")
        .replace("SKIP_LOCKED", "FOR UPDATE SKIP LOCKED");
  }

  @Override
  public Future<?> lockSchema(SqlConnection transaction) {
    return transaction
        .query("SELECT 1 FROM pg_advisory_xact_lock(hashtext('tidepool schema'))")
        .execute();
  }

  @Override
  public Future<Boolean> promoteKeys(String pool) {
    return connections
        .preparedQuery("SELECT tidepool_promote($1)")
        .execute(Tuple.of(pool))
        .map(rows -> rows.iterator().next().getBoolean(0));
  }

  @Override
  public void listen(String pool, Runnable ready, Runnable cancelled) {
    // What was notified while the connection was down is lost, hence a look at each subscription.
    subscriber
        .channel("tidepool")
        .subscribeHandler(subscribed -> ready.run())
        .handler(
            payload -> {
              if (payload.equals(pool)) {
                ready.run();
              } else if (payload.equals("cancel " + pool)) {
                cancelled.run();
              }
            });
    subscriber.connect();
  }

  @Override
  public void stopListening() {
    subscriber.reconnectPolicy(tries -> -1L).close();
  }
}
