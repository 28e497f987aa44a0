package dev.tidepool.bench;

import dev.tidepool.Postgres;
import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.store.StoreOptions;
import dev.tidepool.store.TaskStore;
import io.vertx.core.Vertx;
import io.vertx.pgclient.PgBuilder;
import io.vertx.sqlclient.Pool;
import io.vertx.sqlclient.SqlConnection;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.atomic.LongAdder;

/** The store in a database that has other work: many producers, or a dump that holds a snapshot. */
public final class BusyDatabaseBench {
  private static final int WARM_UP = 150_000;
  private static final int WINDOW = 50_000;
  private static final int UNDER_SNAPSHOT = 300_000;

  private BusyDatabaseBench() {}

  static void commits() throws IOException {
    try (Postgres postgres = new Postgres()) {
      Vertx vertx = Vertx.vertx();
      ThreadPoolManager pool =
          ThreadPoolManager.create(vertx, new PoolOptions().setName("mail"))
              .register("send", task -> null);
      TaskStore.start(pool, new StoreOptions(postgres.url("postgres"))).await();
      // It is woken and looks, but runs nothing, which would take the same processors.
      pool.pause();
      commitsPerSecond(postgres, "ENABLE");
      double[] ratios = new double[3];
      for (int i = 0; i < ratios.length; i++) {
        double bare = commitsPerSecond(postgres, "DISABLE");
        double ours = commitsPerSecond(postgres, "ENABLE");
        ratios[i] = ours / bare;
        System.out.printf(
            Locale.ROOT,
            "32 connections commit %.0f a second, and %.0f without triggers%n",
            ours,
            bare);
      }
      Arrays.sort(ratios);
      System.out.printf(Locale.ROOT, "median ratio %.2f%n", ratios[1]);
      vertx.close().await();
    }
  }

  private static double commitsPerSecond(Postgres postgres, String triggers) throws IOException {
    postgres.psql(
        "postgres",
        "TRUNCATE tidepool_task; ALTER TABLE tidepool_task "
            + triggers
            + " TRIGGER USER; CHECKPOINT;");
    return postgres.pgbench(
        "INSERT INTO tidepool_task (pool, type, payload) VALUES ('mail', 'send', '{\"to\":\"ada\"}');",
        32,
        5);
  }

  static void snapshot() throws IOException {
    try (Postgres postgres = new Postgres()) {
      for (String key : List.of("NULL", "n", "n % 1000", "n / 600")) {
        postgres.psql("postgres", "DROP SCHEMA public CASCADE; CREATE SCHEMA public; CHECKPOINT;");
        System.out.printf(
            "key of task n is %-9s %s",
            key, Bench.fork(BusyDatabaseBench.class, "-Xmx1g", postgres.url("postgres"), key));
      }
    }
  }

  public static void main(String[] args) {
    Vertx vertx = Vertx.vertx();
    Pool sql = PgBuilder.pool().using(vertx).connectingTo(args[0]).build();
    LongAdder done = new LongAdder();
    ThreadPoolManager pool =
        ThreadPoolManager.create(vertx, new PoolOptions())
            .register(
                "noop",
                task -> {
                  done.increment();
                  return null;
                });
    TaskStore.start(pool, new StoreOptions(args[0])).await();
    pool.pause();
    sql.query(
            "INSERT INTO tidepool_task (type, key) SELECT 'noop', %s FROM generate_series(1, 600000) n"
                .formatted(args[1]))
        .execute()
        .await();
    sql.query("VACUUM ANALYZE")
        .execute()
        .compose(vacuumed -> sql.query("CHECKPOINT").execute())
        .await();
    pool.resume();
    StoreBench.rate(done, WARM_UP, 1);
    SqlConnection dump = sql.getConnection().await();
    dump.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()::text")
        .execute()
        .await();
    int start = done.intValue();
    double first = StoreBench.rate(done, start, WINDOW);
    double last = StoreBench.rate(done, start + UNDER_SNAPSHOT, WINDOW);
    System.out.printf(
        Locale.ROOT,
        "%.0f a second at first, %.0f after 300,000 tasks: %.2f%n",
        first,
        last,
        last / first);
    Runtime.getRuntime().halt(0);
  }
}
