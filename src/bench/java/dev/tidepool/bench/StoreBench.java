package dev.tidepool.bench;

import com.github.kagkarlsson.scheduler.Scheduler;
import com.github.kagkarlsson.scheduler.task.helper.Tasks;
import com.zaxxer.hikari.HikariDataSource;
import dev.tidepool.Postgres;
import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.store.StoreOptions;
import dev.tidepool.store.TaskStore;
import io.vertx.core.Vertx;
import io.vertx.pgclient.PgBuilder;
import io.vertx.sqlclient.SqlConnection;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.LongAdder;

/**
 * Draining no-op tasks from one PostgreSQL, beside db-scheduler, and the time from a commit to its
 * start.
 */
public final class StoreBench {
  private static final int WARM_UP = 250_000;
  private static final int MEASURED = 200_000;
  private static final int TASKS = WARM_UP + MEASURED;

  private StoreBench() {}

  static void run() throws IOException {
    try (Postgres postgres = new Postgres()) {
      double best = 0;
      for (String setting : List.of("10 40", "20 20", "100 10")) {
        double rate = trial(postgres, "db-scheduler " + setting);
        System.out.printf(
            Locale.ROOT,
            "db-scheduler, lockAndFetch, threads and batch factor %-7s %7.0f a second%n",
            setting,
            rate);
        best = Math.max(best, rate);
      }
      double plain = trial(postgres, "plain");
      System.out.printf(
          Locale.ROOT,
          "tidepool %.0f a second, %.1f times the best of those%n",
          plain,
          plain / best);
      System.out.printf(
          Locale.ROOT,
          "with a million rows waiting: %.2f of that%n",
          trial(postgres, "million") / plain);
      double tenants = trial(postgres, "tenants");
      System.out.printf(
          Locale.ROOT,
          "over 10,000 tenants: %.2f of that; with a million rows: %.2f%n",
          tenants / plain,
          trial(postgres, "tenants-million") / plain);
      double keyed = trial(postgres, "keyed");
      System.out.printf(
          Locale.ROOT,
          "each with a key of its own: %.0f a second; behind a key with 99%% of a million rows: %.2f of that%n",
          keyed,
          trial(postgres, "hot") / keyed);
      System.out.printf(
          Locale.ROOT,
          "commit to start on an idle node, p99: %.1f ms%n",
          trial(postgres, "latency"));
    }
  }

  private static double trial(Postgres postgres, String what) throws IOException {
    postgres.psql("postgres", "DROP SCHEMA public CASCADE; CREATE SCHEMA public; CHECKPOINT;");
    return Double.parseDouble(
        Bench.fork(
                StoreBench.class,
                "-Xmx1g",
                postgres.url("postgres"),
                postgres.jdbcUrl("postgres"),
                what)
            .strip());
  }

  public static void main(String[] args) throws Exception {
    Vertx vertx = Vertx.vertx();
    SqlConnection sql =
        PgBuilder.pool().using(vertx).connectingTo(args[0]).build().getConnection().await();
    List<String> what = List.of(args[2].split(" ", -1));
    System.out.println(
        what.size() > 1
            ? peer(sql, args[1], Integer.parseInt(what.get(1)), Integer.parseInt(what.get(2)))
            : tidepool(vertx, sql, args[0], args[2]));
    Runtime.getRuntime().halt(0);
  }

  private static double tidepool(Vertx vertx, SqlConnection sql, String url, String what)
      throws InterruptedException {
    LongAdder done = new LongAdder();
    BlockingQueue<Long> starts = new LinkedBlockingQueue<>();
    ThreadPoolManager pool =
        ThreadPoolManager.create(vertx, new PoolOptions())
            .register("timed", task -> starts.add(System.nanoTime()))
            .register(
                "noop",
                task -> {
                  done.increment();
                  // The hot key stays held, so that only the others are counted.
                  Bench.block(task.id().equals("hot") ? 1e9 : 0);
                  return null;
                });
    TaskStore.start(pool, new StoreOptions(url)).await();
    if (what.equals("latency")) {
      double[] millis = new double[600];
      for (int i = 0; i < millis.length; i++) {
        Bench.block(10);
        long before = System.nanoTime();
        sql.query("INSERT INTO tidepool_task (type) VALUES ('timed')").execute();
        millis[i] = (starts.take() - before) / 1e6;
      }
      return Arrays.stream(millis).skip(100).sorted().toArray()[495];
    }
    pool.pause();
    if (what.startsWith("tenants")) {
      sql.query(
              "INSERT INTO tidepool_task (type, tenant) SELECT 'noop', 'tenant-' || n % 10000 FROM generate_series(1, "
                  + (what.equals("tenants") ? TASKS + 5_000 : 1_000_000 + TASKS)
                  + ") n")
          .execute()
          .await();
      settle(sql);
      pool.resume();
      return rate(done, WARM_UP, MEASURED);
    }
    String insert =
        "INSERT INTO tidepool_task (type, key) SELECT 'noop', %s FROM generate_series(1, %d) n";
    if (what.equals("hot")) {
      sql.query(
              "INSERT INTO tidepool_task (type, key, id) VALUES ('noop', 'hot', 'hot');"
                  + insert.formatted("'hot'", 990_000))
          .execute()
          .await();
    }
    boolean keyed = what.equals("hot") || what.equals("keyed");
    sql.query(
            insert.formatted(
                keyed ? "n" : "NULL", what.equals("million") ? 1_000_000 + TASKS : TASKS + 5_000))
        .execute()
        .await();
    settle(sql);
    pool.resume();
    return rate(done, WARM_UP, MEASURED);
  }

  private static double peer(SqlConnection sql, String jdbcUrl, int threads, int batchFactor) {
    sql.query(
            """
        CREATE TABLE scheduled_tasks (task_name text NOT NULL, task_instance text NOT NULL, task_data bytea, execution_time timestamptz NOT NULL,
          picked boolean NOT NULL, picked_by text, last_success timestamptz, last_failure timestamptz, consecutive_failures int,
          last_heartbeat timestamptz, version bigint NOT NULL, priority smallint, PRIMARY KEY (task_name, task_instance));
        CREATE INDEX ON scheduled_tasks (execution_time);
        INSERT INTO scheduled_tasks (task_name, task_instance, execution_time, picked, version)
          SELECT 'noop', n, now(), false, 1 FROM generate_series(1, 110000) n""")
        .execute()
        .await();
    settle(sql);
    HikariDataSource connections = new HikariDataSource();
    connections.setJdbcUrl(jdbcUrl);
    connections.setMaximumPoolSize(Math.min(threads, 50));
    LongAdder done = new LongAdder();
    Scheduler.create(
            connections, Tasks.oneTime("noop").execute((task, context) -> done.increment()))
        .threads(threads)
        .pollUsingLockAndFetch(batchFactor / 2.0, batchFactor)
        .pollingInterval(Duration.ofMillis(50))
        .build()
        .start();
    return rate(done, 60_000, 40_000);
  }

  private static void settle(SqlConnection sql) {
    sql.query("VACUUM ANALYZE")
        .execute()
        .compose(vacuumed -> sql.query("CHECKPOINT").execute())
        .await();
  }

  static double rate(LongAdder done, int warmUp, int measured) {
    while (done.sum() < warmUp) {
      Bench.block(5);
    }
    long first = done.sum();
    long start = System.nanoTime();
    while (done.sum() < warmUp + measured) {
      Bench.block(5);
    }
    return (done.sum() - first) * 1e9 / (System.nanoTime() - start);
  }
}
