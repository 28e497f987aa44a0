package dev.tidepool.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidepool.Postgres;
import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.store.StoreOptions;
import dev.tidepool.store.TaskStore;
import dev.tidepool.store.db.Schema;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A fresh process drains empty tasks from one PostgreSQL, beside Graphile Worker from npm. Each is
 * timed from its first task to its last.
 */
public final class ColdDrainBench {
  private static final int TASKS = 300_000;
  private static final int RUNS = Integer.getInteger("runs", 3);
  private static final Path PEER = Path.of("target/graphile");
  private static final String EMPTY =
      "DROP SCHEMA IF EXISTS graphile_worker, public CASCADE; CREATE SCHEMA public;";
  private static final String SETTLE = "VACUUM ANALYZE; CHECKPOINT;";

  private ColdDrainBench() {}

  static void run() throws IOException {
    Files.copy(
        Path.of("src/bench/js/graphile.js"),
        Files.createDirectories(PEER).resolve("graphile.js"),
        StandardCopyOption.REPLACE_EXISTING);
    inPeer("npm", "install", "--silent", "--prefix", ".", "graphile-worker@0.17");
    double[][] rates = new double[3][RUNS];
    try (Postgres postgres = new Postgres()) {
      for (int run = 0; run < RUNS; run++) {
        rates[0][run] = tidepool(postgres);
        rates[1][run] = graphile(postgres, 500);
        rates[2][run] = graphile(postgres, 2_000);
      }
    }
    double own = Bench.median(rates[0]);
    double peer = Math.max(Bench.median(rates[1]), Bench.median(rates[2]));
    System.out.printf(
        Locale.ROOT,
        "tidepool %.0f a second, %.2f of Graphile Worker's %.0f with the better of two local queues%n",
        own,
        own / peer,
        peer);
  }

  private static double tidepool(Postgres postgres) throws IOException {
    String tables =
        IntStream.rangeClosed(1, Schema.VERSION)
            .mapToObj(version -> Schema.migration("postgresql", version))
            .collect(Collectors.joining());
    postgres.psql(
        "postgres",
        EMPTY
            + "BEGIN;"
            + tables
            + "COMMIT; INSERT INTO tidepool_task (type) SELECT 'noop' FROM generate_series(1, "
            + TASKS
            + ");"
            + SETTLE);
    return Bench.figures(ColdDrainBench.class, postgres.url("postgres"))[0];
  }

  private static double graphile(Postgres postgres, int localQueue) throws IOException {
    postgres.psql("postgres", EMPTY);
    inPeer("node", "graphile.js", postgres.url("postgres"), "" + TASKS);
    postgres.psql("postgres", SETTLE);
    return Double.parseDouble(
        inPeer("node", "graphile.js", postgres.url("postgres"), "" + TASKS, "" + localQueue));
  }

  private static String inPeer(String... command) throws IOException {
    Process process =
        new ProcessBuilder(command)
            .directory(PEER.toFile())
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    Bench.require(process.onExit().join().exitValue() == 0, command[0] + " failed: " + output);
    return output;
  }

  public static void main(String[] args) {
    AtomicInteger done = new AtomicInteger();
    AtomicLong firstAt = new AtomicLong();
    CompletableFuture<Long> lastAt = new CompletableFuture<>();
    ThreadPoolManager pool =
        ThreadPoolManager.create(Vertx.vertx(), new PoolOptions())
            .register(
                "noop",
                task -> {
                  int number = done.incrementAndGet();
                  if (number == 1) {
                    firstAt.set(System.nanoTime());
                  } else if (number == TASKS) {
                    lastAt.complete(System.nanoTime());
                  }
                  return null;
                });
    TaskStore.start(pool, new StoreOptions(args[0])).await();
    System.out.println(TASKS * 1e9 / (lastAt.join() - firstAt.get()));
    Runtime.getRuntime().halt(0);
  }
}
