package dev.tidepool.bench;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.metrics.PoolMetrics;
import dev.tidepool.web.Access;
import dev.tidepool.web.PoolRouter;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.*;

/** From an event loop to a no-op task and back, with 256 in flight. */
@State(Scope.Benchmark)
@Fork(value = 1, jvmArgsAppend = "-Djmh.shutdownTimeout=0")
@Warmup(iterations = 5, time = 1)
@Measurement(iterations = 4, time = 1)
public class RoundTripBench {
  private static final int IN_FLIGHT = 256;
  private static final int CALLS = 20_000;

  /**
   * {@code tidepool-typed} has a type and a deadline, among 200 types; {@code -mixed} takes all
   * those in turn, and {@code -crowded} has 10,000. {@code tidepool-bus-watched} has metrics on,
   * and a client that asks what an open dashboard does.
   */
  @Param({
    "tidepool",
    "tidepool-typed",
    "tidepool-typed-mixed",
    "tidepool-typed-crowded",
    "vertx",
    "tidepool-bus",
    "tidepool-bus-watched",
    "vertx-bus"
  })
  public String route;

  private final Vertx vertx = Vertx.vertx();
  private Context caller;
  private Supplier<Future<?>> call;
  private HttpClient browser;

  // Owned by the caller's event loop.
  private int started;
  private int finished;
  private int owed;

  @Setup
  public void start() {
    vertx
        .deployVerticle(
            context -> {
              caller = context;
              return Future.succeededFuture();
            })
        .await();
    JsonObject task = JsonObject.of("type", "noop", "payload", JsonObject.of("n", 1));
    call =
        route.contains("bus")
            ? () -> vertx.eventBus().request("pool.submit", task)
            : () -> vertx.executeBlocking(() -> 1, false);
    if (route.equals("vertx-bus")) {
      AtomicLong ids = new AtomicLong();
      vertx
          .deployVerticle(
              context ->
                  vertx
                      .eventBus()
                      .<JsonObject>consumer(
                          "pool.submit",
                          message ->
                              vertx
                                  .executeBlocking(
                                      () -> message.body().getJsonObject("payload").getInteger("n"),
                                      false)
                                  .onSuccess(
                                      result ->
                                          message.reply(
                                              JsonObject.of(
                                                  "id",
                                                  "t" + ids.incrementAndGet(),
                                                  "state",
                                                  "succeeded",
                                                  "result",
                                                  result,
                                                  "attempts",
                                                  1,
                                                  "waitMs",
                                                  0L,
                                                  "runMs",
                                                  0L))))
                      .completion())
          .await();
    } else if (!route.equals("vertx")) {
      ThreadPoolManager pool =
          ThreadPoolManager.deploy(vertx, new PoolOptions())
              .await()
              .register("noop", noop -> noop.payload().getInteger("n"));
      call = route.equals("tidepool") ? () -> pool.submit(() -> 1) : call;
      if (route.contains("typed")) {
        call = typed(pool);
      } else if (route.endsWith("watched")) {
        watch(pool);
      }
    }
  }

  private Supplier<Future<?>> typed(ThreadPoolManager pool) {
    List<String> types =
        IntStream.range(0, route.endsWith("crowded") ? 10_000 : 200)
            .mapToObj(i -> "type" + i)
            .toList();
    types.forEach(type -> pool.register(type, new TypeOptions()));
    int inUse = route.endsWith("mixed") ? types.size() : 1;
    return () ->
        pool.submit(types.get(started % inUse), () -> 1, new TaskOptions().setDeadlineMs(5_000));
  }

  private void watch(ThreadPoolManager pool) {
    PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    PoolMetrics.bind(pool, registry);
    int port =
        vertx
            .createHttpServer()
            .requestHandler(
                new PoolRouter(Access.loopbackOnly(), pool).metrics(registry::scrape).build())
            .listen(0, "127.0.0.1")
            .await()
            .actualPort();
    browser = vertx.createHttpClient();
    Consumer<String> get =
        path ->
            browser
                .request(HttpMethod.GET, port, "127.0.0.1", path)
                .compose(request -> request.send())
                .onSuccess(
                    response -> response.exceptionHandler(closed -> {}).handler(chunk -> {}));
    get.accept("/api/pools/pool/stream");
    vertx.setPeriodic(
        1_000, id -> Stream.of("/api/pools/pool/running", "/api/pools/pool/failures").forEach(get));
    vertx.setPeriodic(0, 15_000, id -> get.accept("/metrics"));
  }

  @TearDown
  public void stop() {
    vertx.close().await();
  }

  @Benchmark
  @OperationsPerInvocation(CALLS)
  public void calls() {
    Promise<Void> done = Promise.promise();
    caller.runOnContext(
        ignored -> {
          started = 0;
          finished = 0;
          IntStream.range(0, IN_FLIGHT).forEach(i -> next(done));
        });
    done.future().await();
  }

  /**
   * A future that is already complete calls back at once. A long run of those would overflow the
   * stack, so the outermost call makes the others in a loop.
   */
  private void next(Promise<Void> done) {
    if (owed++ > 0) {
      return;
    }
    for (; owed > 0; owed--) {
      if (started++ < CALLS) {
        call.get()
            .onComplete(
                (result, failure) -> {
                  if (failure != null || ++finished == CALLS) {
                    done.complete(null, failure);
                  }
                  next(done);
                });
      }
    }
  }
}
