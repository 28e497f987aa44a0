package dev.tidepool.bench;

import com.zaxxer.hikari.HikariDataSource;
import io.vertx.core.Deployable;
import io.vertx.core.DeploymentOptions;
import io.vertx.core.Future;
import io.vertx.core.ThreadingModel;
import io.vertx.core.Vertx;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** An application that does not import Tidepool, with the workloads of {@link AdoptBench}. */
public final class UnchangedApplication {
  private static final int WARM_UP_MS = 3_000;
  private static final int MEASURED_MS = 5_000;

  private final Vertx vertx = Vertx.vertx();
  private final Semaphore connections = new Semaphore(10, true);
  private final LongAdder done = new LongAdder();
  private final Queue<Double> apiMs = new ConcurrentLinkedQueue<>();

  private UnchangedApplication() {}

  /** Takes the mode, the workload and a database's URL, and prints the figures. */
  public static void main(String[] args) throws SQLException {
    System.setProperty("tidepool.adopt", args[0]);
    UnchangedApplication application = new UnchangedApplication();
    System.out.println(
        switch (args[1]) {
          case "flood" -> application.flood();
          case "helper" -> application.floodThroughHelper();
          case "calls" -> application.calls(16, false) + " " + application.calls(1, true);
          case "messages" -> application.messages();
          case "healthy" -> application.healthy();
          default -> application.sites(args[2]);
        });
    Runtime.getRuntime().halt(0);
  }

  private String flood() {
    return flood(
        () -> vertx.executeBlocking(() -> query(), false),
        () -> vertx.executeBlocking(() -> block(5), false));
  }

  private String floodThroughHelper() {
    return flood(() -> blocking(() -> query()), () -> blocking(() -> block(5)));
  }

  private <T> Future<T> blocking(Callable<T> call) {
    return vertx.executeBlocking(() -> call.call(), false);
  }

  /** 600 callers flood a database of ten connections, and an API of 5 ms has 100 calls a second. */
  private String flood(Supplier<Future<?>> query, Supplier<Future<?>> api) {
    vertx.runOnContext(
        begin -> {
          IntStream.range(0, 600).forEach(caller -> repeat(query, done));
          vertx.setPeriodic(
              10,
              timer -> {
                long start = System.nanoTime();
                api.get().onSuccess(answer -> apiMs.add((System.nanoTime() - start) / 1e6));
              });
        });
    double queries = perSecond(done);
    List<Double> sorted = apiMs.stream().sorted().toList();
    return queries + " " + sorted.get(sorted.size() * 99 / 100);
  }

  private boolean query() throws InterruptedException {
    connections.acquire();
    block(10);
    connections.release();
    return true;
  }

  private static boolean block(int millis) {
    Bench.block(millis);
    return true;
  }

  private static void repeat(Supplier<Future<?>> call, LongAdder count) {
    call.get()
        .onSuccess(
            answer -> {
              count.increment();
              repeat(call, count);
            });
  }

  private double perSecond(LongAdder count) {
    Bench.block(WARM_UP_MS);
    count.reset();
    apiMs.clear();
    Bench.block(MEASURED_MS);
    return count.sum() * 1e3 / MEASURED_MS;
  }

  /** Calls of 1 ms, from callers that each wait for their last one. */
  private double calls(int callers, boolean ordered) {
    LongAdder count = new LongAdder();
    Future<?> stop = vertx.timer(WARM_UP_MS + MEASURED_MS + 100);
    Supplier<Future<?>> call =
        () ->
            stop.isComplete()
                ? Future.failedFuture("over")
                : vertx.executeBlocking(() -> block(1), ordered);
    vertx.runOnContext(begin -> IntStream.range(0, callers).forEach(i -> repeat(call, count)));
    return perSecond(count);
  }

  /** Two worker verticles pass one empty message back and forth. */
  private double messages() {
    for (List<String> pair : List.of(List.of("ping", "pong"), List.of("pong", "ping"))) {
      Deployable player =
          context ->
              vertx
                  .eventBus()
                  .consumer(
                      pair.get(0),
                      message -> {
                        done.increment();
                        vertx.eventBus().send(pair.get(1), "");
                      })
                  .completion();
      vertx
          .deployVerticle(player, new DeploymentOptions().setThreadingModel(ThreadingModel.WORKER))
          .await();
    }
    vertx.eventBus().send("ping", "");
    return perSecond(done);
  }

  /** 1,500 calls of 100 ms a second, which need 150 threads. */
  private double healthy() {
    vertx.setPeriodic(
        2,
        timer -> {
          for (int i = 0; i < 3; i++) {
            vertx.executeBlocking(() -> block(100), false).onSuccess(answer -> done.increment());
          }
        });
    return perSecond(done) / 1_500;
  }

  /** Each subclass is a call site. */
  private static class Query implements Callable<Boolean> {
    HikariDataSource database;

    @Override
    public Boolean call() throws SQLException {
      try (Connection connection = database.getConnection();
          Statement statement = connection.createStatement()) {
        return statement.execute("SELECT pg_sleep(0.1)");
      }
    }
  }

  /** Twelve call sites send 600 queries of 100 ms within three seconds, to ten connections. */
  @SuppressWarnings("resource") // The JVM ends with it.
  private String sites(String url) throws SQLException {
    HikariDataSource database = new HikariDataSource();
    database.setJdbcUrl(url);
    database.setMaximumPoolSize(10);
    database.setConnectionTimeout(1_000);
    database.getConnection().close();
    Bench.block(1_000);
    List<Query> sites =
        List.of(
            new Query() {},
            new Query() {},
            new Query() {},
            new Query() {},
            new Query() {},
            new Query() {},
            new Query() {},
            new Query() {},
            new Query() {},
            new Query() {},
            new Query() {},
            new Query() {});
    sites.forEach(site -> site.database = database);
    List<Future<?>> calls = new ArrayList<>();
    for (int i = 0; i < 600; i++) {
      calls.add(vertx.executeBlocking(sites.get(i % sites.size()), false));
      Bench.block(5);
    }
    Future.join(calls).otherwiseEmpty().await();
    long failed = calls.stream().filter(Future::failed).count();
    return (calls.size() - failed) + " " + failed;
  }
}
