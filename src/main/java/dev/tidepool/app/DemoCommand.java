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

/** Shows two types find their limits under real blocking calls, one of them through an overload. */
@Command(
    name = "demo",
    description = "Watch two downstreams find their limits for about 20 seconds.")
final class DemoCommand implements Callable<Integer> {
  private static final int BAR = 14;
  private static final int CALLS_A_CELL = 4;
  private static final List<String> TYPES = List.of("db", "api");

  private final Vertx vertx = Vertx.vertx();
  private final ThreadPoolManager pool = ThreadPoolManager.create(vertx, new PoolOptions());
  private final TaskOptions withinASecond = new TaskOptions().setDeadlineMs(1_000);
  private final Queue<Future<String>> calls = new ConcurrentLinkedQueue<>();
  private int second;

  @Override
  public Integer call() {
    try {
      SlowServer db = SlowServer.start(vertx, 25, 8).await();
      SlowServer api = SlowServer.start(vertx, 200, 1_000).await();
      TYPES.forEach(type -> pool.register(type, new TypeOptions()));
      pool.start().await();
      System.out.println(
          """
          One pool with nothing set calls two servers on loopback, each call with a deadline of 1 s.
          db does at most 320 calls a second, at 8 at once; more callers slow it down.
          api takes 200 ms, however many call. Each # is four calls under way.""");
      stage("a quiet time", 3, db, 100, api, 50);
      stage(
          "a rush: twice what db can do, and five times the calls for api", 13, db, 640, api, 250);
      PoolStats inTheRush = pool.stats();
      stage("quiet again", 3, db, 100, api, 50);
      pool.close().await();
      System.out.println("\nIn the rush, the pool concluded:");
      TYPES.forEach(type -> System.out.println("  " + typeOf(inTheRush, type).conclusion()));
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

  private void stage(
      String title, int seconds, SlowServer db, int dbRate, SlowServer api, int apiRate) {
    System.out.println("\n> " + title);
    for (int i = 0; i < seconds; i++) {
      PoolStats before = pool.stats();
      Future.all(sendForASecond("db", db, dbRate), sendForASecond("api", api, apiRate)).await();
      PoolStats after = pool.stats();
      System.out.printf(
          Locale.ROOT,
          "%2d s  %s  |  %s%n",
          ++second,
          describe("db", before, after),
          describe("api", before, after));
    }
  }

  private Future<?> sendForASecond(String type, SlowServer server, int rate) {
    return Future.all(
        IntStream.rangeClosed(1, rate)
            .mapToObj(
                i ->
                    vertx
                        .timer(Math.max(1, 1_000L * i / rate))
                        .map(due -> calls.add(pool.submit(type, server::call, withinASecond))))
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
