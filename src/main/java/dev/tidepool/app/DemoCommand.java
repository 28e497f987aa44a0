package dev.tidepool.app;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import picocli.CommandLine.Command;

/**
 * Shows two downstreams find their limits under real blocking calls, and one of them go through an
 * overload and a batch.
 */
@Command(
    name = "demo",
    description = "Watch two downstreams meet a rush and a batch for about 20 seconds.")
final class DemoCommand implements Callable<Integer> {
  private static final int BAR = 14;
  private static final int CALLS_A_CELL = 4;
  private static final int BATCH_TASKS = 120;
  private static final int BATCH_CALL_TIMES = 10;
  private static final List<String> TYPES = List.of("db", "api");

  private final Vertx vertx = Vertx.vertx();
  private final ThreadPoolManager pool = ThreadPoolManager.create(vertx, new PoolOptions());
  private final TaskOptions withinASecond = new TaskOptions().setDeadlineMs(1_000);
  private final Queue<Future<String>> calls = new ConcurrentLinkedQueue<>();

  /** The milliseconds that the successful calls of the type db took, in the present stage. */
  private final Queue<Double> requestMs = new ConcurrentLinkedQueue<>();

  private int second;

  @Override
  public Integer call() {
    try {
      SlowServer db = SlowServer.start(vertx, 25, 8).await();
      SlowServer api = SlowServer.start(vertx, 200, 1_000).await();
      TYPES.forEach(type -> pool.register(type, new TypeOptions()));
      pool.register("batch", new TypeOptions().setDownstream("db"));
      pool.start().await();
      System.out.println(
          """
          One pool with no size set calls two servers on loopback, each request with a deadline of 1 s.
          db takes 25 ms and has 8 connections, so it does at most 320 calls a second.
          api takes 200 ms, however many call. Each # is four calls under way.""");
      String quiet = stage("a quiet time", 3, db, 100, api, 50);
      stage("a rush: twice what db can do, and five times the calls for api", 8, db, 640, api, 250);
      PoolStats inTheRush = pool.stats();
      stage("quiet again", 4, db, 100, api, 50);
      for (int i = 0; i < BATCH_TASKS; i++) {
        calls.add(pool.submit("batch", () -> db.call(BATCH_CALL_TIMES)));
      }
      String besideBatch =
          stage(
              "a batch of "
                  + BATCH_TASKS
                  + " calls of 250 ms, whose type names db as its downstream",
              5,
              db,
              100,
              api,
              50);
      pool.close().await();
      System.out.println("\nIn the rush, the pool concluded:");
      TYPES.forEach(type -> System.out.println("  " + conclusion(inTheRush, type)));
      System.out.println(
          "Requests to db took " + quiet + " alone, and " + besideBatch + " beside the batch.");
      long succeeded = calls.stream().filter(Future::succeeded).count();
      long shed = calls.stream().filter(call -> call.cause() instanceof PoolException).count();
      System.out.printf(
          "Of %d calls, %d succeeded, %d were shed for their deadlines, and %d ended otherwise.%n",
          calls.size(), succeeded, shed, calls.size() - succeeded - shed);
      return succeeded + shed == calls.size() ? 0 : 1;
    } finally {
      vertx.close().await();
    }
  }

  private static String conclusion(PoolStats stats, String name) {
    PoolStats.Downstream shared = stats.downstreams().get(name);
    return shared != null ? shared.conclusion() : typeOf(stats, name).conclusion();
  }

  /** Returns how long the requests to db took. */
  private String stage(
      String title, int seconds, SlowServer db, int dbRate, SlowServer api, int apiRate) {
    System.out.println("\n> " + title);
    requestMs.clear();
    for (int i = 0; i < seconds; i++) {
      PoolStats before = pool.stats();
      Future.all(sendForASecond("db", db, dbRate), sendForASecond("api", api, apiRate)).await();
      PoolStats after = pool.stats();
      System.out.printf(
          Locale.ROOT,
          "%2d s  %s  |  %s%s%n",
          ++second,
          describe("db", before, after),
          describe("api", before, after),
          typeOf(after, "batch").active() == 0
              ? ""
              : "  |  batch holds " + typeOf(after, "batch").active());
    }
    List<Double> sorted = requestMs.stream().sorted().toList();
    return sorted.isEmpty()
        ? "too long"
        : String.format(
            Locale.ROOT,
            "%.0f ms (p99 %.0f)",
            sorted.get(sorted.size() / 2),
            sorted.get(sorted.size() * 99 / 100));
  }

  private Future<String> send(String type, SlowServer server) {
    long sentAt = System.nanoTime();
    Future<String> call = pool.submit(type, () -> server.call(1), withinASecond);
    return type.equals("db")
        ? call.onSuccess(answer -> requestMs.add((System.nanoTime() - sentAt) / 1e6))
        : call;
  }

  private Future<?> sendForASecond(String type, SlowServer server, int rate) {
    return Future.all(
        IntStream.rangeClosed(1, rate)
            .mapToObj(
                i ->
                    vertx
                        .timer(Math.max(1, 1_000L * i / rate))
                        .map(due -> calls.add(send(type, server))))
            .toList());
  }

  private static String describe(String type, PoolStats before, PoolStats after) {
    PoolStats.Type then = typeOf(before, type);
    PoolStats.Type now = typeOf(after, type);
    return String.format(
        Locale.ROOT,
        "%s %-" + BAR + "s limit %3d ok %3d shed %3d",
        type,
        "#".repeat(Math.min(BAR, (now.active() + CALLS_A_CELL - 1) / CALLS_A_CELL)),
        now.limit(),
        now.succeeded() - then.succeeded(),
        now.failed() + now.rejected() - then.failed() - then.rejected());
  }

  private static PoolStats.Type typeOf(PoolStats stats, String type) {
    return Objects.requireNonNull(stats.types().get(type));
  }
}
