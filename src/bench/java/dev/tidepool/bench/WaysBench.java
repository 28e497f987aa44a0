package dev.tidepool.bench;

import com.sun.management.OperatingSystemMXBean;
import dev.tidepool.Postgres;
import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskSource;
import dev.tidepool.store.StoreOptions;
import dev.tidepool.store.TaskStore;
import dev.tidepool.web.Access;
import dev.tidepool.web.PoolHandlers;
import dev.tidepool.web.PoolRouter;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Handler;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpResponseExpectation;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The processor time for each task that blocks for 0.1 ms, by each way into a pool, as a ratio to
 * unordered {@code executeBlocking} with as many in flight. Each way has a JVM of its own.
 */
public final class WaysBench {
  private static final long ROUND_NANOS = 500_000_000;

  private final Vertx vertx = Vertx.vertx();
  private final Context caller = vertx.getOrCreateContext();
  private final ThreadPoolManager pool = ThreadPoolManager.create(vertx, new PoolOptions());
  private final List<String> types = IntStream.range(0, 1_000).mapToObj(i -> "t" + i).toList();
  private final HttpClient client =
      vertx.createHttpClient(
          new HttpClientOptions(), new io.vertx.core.http.PoolOptions().setHttp1MaxSize(64));
  private final BlockingQueue<Sourced> sourced = new LinkedBlockingQueue<>();
  private int port;

  // Owned by the caller's event loop.
  private int sent;
  private int open;

  private record Sourced(String type, Promise<Void> done) implements ITask {
    @Override
    public void executeTask() {
      call();
    }
  }

  private WaysBench() {}

  static void run(List<String> chosen) throws IOException {
    System.out.println("way        1 type  1,000 types  9,000 open  1 MB payload");
    for (String way :
        chosen.isEmpty()
            ? List.of("java", "executor", "bus", "route", "http", "source", "store")
            : chosen) {
      System.out.print(Bench.fork(WaysBench.class, "-Xmx2g", way));
    }
  }

  public static void main(String[] args) throws IOException {
    String way = args[0];
    try (Postgres postgres = way.equals("store") ? new Postgres() : null) {
      WaysBench bench = new WaysBench();
      BiFunction<String, JsonObject, Future<?>> send = bench.open(way, postgres);
      JsonObject small = JsonObject.of("n", 1);
      System.out.printf(
          Locale.ROOT,
          "%-9s %7.2f %12.2f %11.2f %13s%n",
          way,
          bench.ratio(send, 1, 16, small),
          bench.ratio(send, 1_000, 16, small),
          bench.ratio(send, 1, 9_000, small),
          way.matches("executor|source|route")
              ? "-"
              : String.format(
                  Locale.ROOT,
                  "%.2f",
                  bench.ratio(send, 1, 8, JsonObject.of("text", "x".repeat(1_000_000)))));
      bench.vertx.close().await();
    }
    Runtime.getRuntime().halt(0);
  }

  private static int call() {
    LockSupport.parkNanos(100_000);
    return 1;
  }

  private BiFunction<String, JsonObject, Future<?>> open(String way, Postgres postgres) {
    types.forEach(type -> pool.register(type, task -> call()));
    (postgres == null
            ? pool.start()
            : TaskStore.start(pool, new StoreOptions(postgres.url("postgres"))))
        .await();
    Router router = Router.router(vertx);
    Map<String, Handler<RoutingContext>> routes =
        types.stream()
            .collect(
                Collectors.toMap(
                    type -> type,
                    type ->
                        PoolHandlers.blocking(
                            pool, type, 60_000, request -> request.end("" + call()))));
    router
        .post("/route/:type")
        .handler(request -> routes.get(request.pathParam("type")).handle(request));
    router.route("/*").subRouter(new PoolRouter(Access.loopbackOnly(), pool).build());
    port =
        vertx.createHttpServer().requestHandler(router).listen(0, "127.0.0.1").await().actualPort();
    Map<String, Executor> executors =
        types.stream().collect(Collectors.toMap(type -> type, pool::executor));
    return switch (way) {
      case "java" -> pool::submit;
      case "executor" ->
          (type, payload) ->
              Future.fromCompletionStage(
                  CompletableFuture.supplyAsync(WaysBench::call, executors.get(type)), caller);
      case "bus", "store" ->
          (type, payload) ->
              vertx
                  .eventBus()
                  .request(
                      "pool.submit",
                      JsonObject.of("type", type, "payload", payload, "durable", postgres != null));
      case "route" -> (type, payload) -> post("/route/" + type, payload);
      case "http" ->
          (type, payload) ->
              post("/api/pools/pool/tasks", JsonObject.of("type", type, "payload", payload));
      case "source" -> source();
      default -> throw new IllegalArgumentException("no way is named " + way);
    };
  }

  private Future<?> post(String path, JsonObject body) {
    return client
        .request(HttpMethod.POST, port, "127.0.0.1", path)
        .compose(
            request ->
                request
                    .putHeader("Content-Type", "application/json")
                    .send(body.toBuffer())
                    .expecting(HttpResponseExpectation.SC_OK)
                    .compose(HttpClientResponse::body));
  }

  private BiFunction<String, JsonObject, Future<?>> source() {
    pool.load(
        new TaskSource<Sourced>() {
          @Override
          public List<Sourced> load(int max) {
            List<Sourced> tasks = new ArrayList<>();
            sourced.drainTo(tasks, max);
            return tasks;
          }

          @Override
          public TaskOptions options(Sourced task) {
            return new TaskOptions().setType(task.type);
          }

          @Override
          public void finished(Sourced task, Throwable failure) {
            caller.runOnContext(back -> task.done.complete(null, failure));
          }
        });
    return (type, payload) ->
        Future.<Void>future(
            done -> {
              sourced.add(new Sourced(type, done));
              // Only now, or the load could come first, and the task would wait for the next poll.
              if (sourced.size() <= 1) {
                pool.queue().autoAddTask();
              }
            });
  }

  /** The median of three rounds, after two that warm up. */
  private double ratio(
      BiFunction<String, JsonObject, Future<?>> send, int inUse, int inFlight, JsonObject payload) {
    return Bench.median(
        IntStream.range(0, 5)
            .mapToDouble(
                round ->
                    cost(inFlight, () -> send.apply(types.get(sent % inUse), payload))
                        / cost(inFlight, () -> vertx.executeBlocking(WaysBench::call, false)))
            .boxed()
            .toList()
            .subList(2, 5)
            .stream()
            .mapToDouble(Double::doubleValue)
            .toArray());
  }

  private double cost(int inFlight, Supplier<Future<?>> send) {
    OperatingSystemMXBean system =
        (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    long before = system.getProcessCpuTime();
    long until = System.nanoTime() + ROUND_NANOS;
    int tasks =
        Future.<Integer>future(
                done ->
                    caller.runOnContext(
                        begin -> {
                          sent = 0;
                          open = inFlight;
                          IntStream.range(0, inFlight).forEach(i -> next(send, until, done));
                        }))
            .await();
    return (system.getProcessCpuTime() - before) / (double) tasks;
  }

  private void next(Supplier<Future<?>> send, long until, Promise<Integer> done) {
    if (System.nanoTime() - until < 0) {
      sent++;
      send.get().onComplete(result -> next(send, until, done), done::tryFail);
    } else if (--open == 0) {
      done.tryComplete(sent);
    }
  }
}
