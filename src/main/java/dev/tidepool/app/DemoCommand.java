package dev.tidepool.app;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskSource;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.eventbus.MessageConsumer;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import picocli.CommandLine.Command;

/** Shows the workers rise and fall under real blocking calls. */
@Command(name = "demo", description = "Watch a pool grow and shrink for about 20 seconds.")
final class DemoCommand implements Callable<Integer> {
  private static final int MAX_WORKERS = 120;
  private static final int BAR = 30;
  private static final int BATCH = 1_200;

  @SuppressWarnings("SystemConsoleNull") // Where it errs, a pipe gets carriage returns.
  private final boolean terminal = System.console() != null;

  private final Vertx vertx = Vertx.vertx();
  private final AtomicInteger peakWorkers = new AtomicInteger();
  private final long startedAt = System.nanoTime();

  @Override
  public Integer call() {
    try {
      SlowServer server = SlowServer.start(vertx).await();
      PoolOptions options =
          new PoolOptions()
              .setMaxWorkers(MAX_WORKERS)
              .setIdleTimeoutMs(1_500)
              .setLoadSize(200)
              .setStatsIntervalMs(terminal ? 100 : 500);
      ThreadPoolManager pool = ThreadPoolManager.deploy(vertx, options).await();
      pool.register("fetch", task -> server.fetch(task.payload().getString("path")));
      System.out.println(
          "Each task blocks on an HTTP call of about 200 ms. # is an active worker, - a sleeping one.");
      MessageConsumer<JsonObject> stats =
          vertx.eventBus().consumer("pool.stats", message -> draw(message.body()));

      stage("a small burst on the bus", () -> send(150, 10), 2_500);
      stage("a large burst on the bus", () -> send(1_000, 2), 3_000);
      stage("the loader feeds a batch of " + BATCH, () -> pool.load(batch(server)), 0);
      stage("a trickle", () -> send(30, 100), 0);
      stage("quiet", Future::succeededFuture, 2_500);

      stats.unregister().await();
      return summarize(pool.stats());
    } finally {
      vertx.close().await();
    }
  }

  private void stage(String title, Supplier<Future<?>> work, long thenQuietMs) {
    System.out.println((terminal ? "\n" : "") + "> " + title);
    work.get().await();
    vertx.timer(thenQuietMs + 1).await();
  }

  private Future<?> send(int count, int gapMs) {
    return Future.join(
        IntStream.range(0, count)
            .mapToObj(
                i -> {
                  JsonObject task =
                      JsonObject.of(
                          "type", "fetch", "payload", JsonObject.of("path", "/quote/" + i));
                  return vertx
                      .timer(1 + (long) i * gapMs)
                      .compose(due -> vertx.eventBus().request("pool.submit", task));
                })
            .toList());
  }

  private static TaskSource<ITask> batch(SlowServer server) {
    return new TaskSource<>() {
      private int loaded;

      @Override
      public List<ITask> load(int max) {
        int from = loaded;
        loaded += Math.min(max, BATCH - loaded);
        return IntStream.range(from, loaded)
            .<ITask>mapToObj(i -> () -> server.fetch("/row/" + i))
            .toList();
      }

      @Override
      public boolean isExhausted() {
        return loaded == BATCH;
      }
    };
  }

  private void draw(JsonObject stats) {
    int workers = stats.getInteger("workers");
    peakWorkers.accumulateAndGet(workers, Math::max);
    int active = cells(stats.getInteger("active"));
    String bar = "#".repeat(active) + "-".repeat(cells(workers) - active);
    System.out.printf(
        Locale.ROOT,
        "%5.1fs [%-" + BAR + "s] workers %3d queued %3d done %4d%s",
        (System.nanoTime() - startedAt) / 1e9,
        bar,
        workers,
        stats.getInteger("queued"),
        stats.getLong("succeeded"),
        terminal ? "\r" : "\n");
  }

  private static int cells(int workers) {
    return (workers * BAR + MAX_WORKERS - 1) / MAX_WORKERS;
  }

  private int summarize(PoolStats end) {
    System.out.printf(
        "%n%d tasks accepted: %d succeeded, %d failed, %d rejected. Workers rose to %d and fell to %d.%n",
        end.accepted(),
        end.succeeded(),
        end.failed(),
        end.rejected(),
        peakWorkers.get(),
        end.workers());
    return end.succeeded() == end.accepted() && end.rejected() == 0 ? 0 : 1;
  }
}
