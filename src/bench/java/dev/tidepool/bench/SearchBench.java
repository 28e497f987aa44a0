package dev.tidepool.bench;

import dev.tidepool.Postgres;
import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskFilter;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.Tasks;
import dev.tidepool.store.NewTask;
import dev.tidepool.store.StoreOptions;
import dev.tidepool.store.TaskStore;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Supplier;

/**
 * What an operator's questions take on a million rows, and what a dashboard that asks them costs
 * the workers.
 */
public final class SearchBench {
  private static final String ROWS =
      """
      WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1000000)
      INSERT INTO tidepool_task (id, type, payload, state, outcome, changed_at)
      SELECT 'order-' || n, 'type' || (n % 7), '{"order":' || n || '}', CASE WHEN n % 10 = 0 THEN 'dead' ELSE 'succeeded' END,
        CASE WHEN n % 10 = 0 THEN 'java.io.IOException: order ' || n || ' timed out' ELSE '1' END, 9000000000000 FROM numbers""";

  private SearchBench() {}

  static void run() throws Exception {
    try (Postgres postgres = new Postgres()) {
      measure("PostgreSQL", postgres.jdbcUrl("postgres"));
    }
    measure(
        "SQLite",
        "jdbc:sqlite:"
            + Files.createTempDirectory(Path.of("target"), "search").resolve("tasks.db"));
  }

  private static void measure(String name, String url) throws Exception {
    Vertx vertx = Vertx.vertx();
    LongAdder done = new LongAdder();
    ThreadPoolManager pool =
        ThreadPoolManager.create(vertx, new PoolOptions())
            .register(
                "work",
                task -> {
                  Bench.block(30);
                  done.increment();
                  return null;
                });
    TaskStore store = TaskStore.start(pool, new StoreOptions(url)).await();
    try (Connection connection = DriverManager.getConnection(url)) {
      connection.createStatement().execute(ROWS);
      connection.createStatement().execute("ANALYZE");
    }
    Tasks tasks = pool.tasks();
    Map<String, Supplier<Future<?>>> questions = new LinkedHashMap<>();
    questions.put("one task by id", () -> tasks.find("order-17"));
    questions.put(
        "a page of the failed",
        () -> tasks.list(new TaskFilter().setState(TaskStatus.State.FAILED), null));
    questions.put(
        "a search that finds nothing",
        () -> tasks.list(new TaskFilter().setError("refused"), null));
    questions.put("counts of all", () -> tasks.count(new TaskFilter()));
    questions.put("100,000 errors in groups", () -> tasks.errors(new TaskFilter()));
    questions.forEach(
        (what, ask) ->
            System.out.printf(
                Locale.ROOT,
                "%s, %s: %.0f ms%n",
                name,
                what,
                Bench.median(millis(ask), millis(ask), millis(ask))));

    pool.pause();
    for (int i = 0; i < 50; i++) {
      store.enqueue(Collections.nCopies(10_000, new NewTask("work", new JsonObject()))).await();
    }
    pool.resume();
    Bench.block(3_000);
    double[] ratios = new double[3];
    for (int i = 0; i < ratios.length; i++) {
      double alone = rate(done, () -> Bench.block(100));
      // As the page does: it waits nine times as long as its question took.
      ratios[i] = rate(done, () -> Bench.block(9 * millis(questions.get("counts of all")))) / alone;
    }
    System.out.printf(
        Locale.ROOT,
        "%s, tasks a second beside a dashboard: %.2f of those without%n",
        name,
        Bench.median(ratios));
    vertx.close().await();
  }

  private static double millis(Supplier<Future<?>> ask) {
    long start = System.nanoTime();
    ask.get().await();
    return (System.nanoTime() - start) / 1e6;
  }

  private static double rate(LongAdder done, Runnable meanwhile) {
    long before = done.sum();
    long start = System.nanoTime();
    while (System.nanoTime() - start < 2e9) {
      meanwhile.run();
    }
    return (done.sum() - before) * 1e9 / (System.nanoTime() - start);
  }
}
