package dev.tidepool.guarantees;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.ITask;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskSource;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.guarantees.Call.Outcome;
import dev.tidepool.store.NewTask;
import dev.tidepool.store.StoreOptions;
import dev.tidepool.store.TaskStore;
import dev.tidepool.web.Access;
import dev.tidepool.web.PoolHandlers;
import dev.tidepool.web.PoolRouter;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.Router;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.RejectedExecutionException;
import java.util.stream.Stream;

/** Opens each {@link Way} into one pool, and sends calls through them. */
final class Doors {
  private final Vertx vertx;
  private final ThreadPoolManager pool;
  private final List<Call> calls = new CopyOnWriteArrayList<>();
  private final Source source = new Source();
  private TaskStore store;
  private HttpClient client;

  private record Loaded(Call call) implements ITask {
    @Override
    public void executeTask() {
      call.run();
    }
  }

  private static final class Source implements TaskSource<Loaded> {
    private final Deque<Call> unloaded = new ArrayDeque<>();
    private boolean isClosed;

    synchronized void add(Call call) {
      unloaded.add(call);
      if (isClosed) {
        close();
      }
    }

    @Override
    public synchronized List<Loaded> load(int max) {
      return Stream.generate(unloaded::poll)
          .limit(Math.min(max, unloaded.size()))
          .map(Loaded::new)
          .toList();
    }

    @Override
    public TaskOptions options(Loaded task) {
      return new TaskOptions(task.call.options.toJson().put("type", task.call.type));
    }

    @Override
    public void finished(Loaded task, Throwable failure) {
      task.call.tell(Outcome.of(failure));
    }

    @Override
    public void returned(Loaded task) {
      task.call.tell(Outcome.CALLED_OFF);
    }

    @Override
    public synchronized void close() {
      isClosed = true;
      while (!unloaded.isEmpty()) {
        unloaded.remove().tell(Outcome.REFUSED);
      }
    }
  }

  Doors(Vertx vertx, ThreadPoolManager pool, Map<String, TypeOptions> types, Set<Way> ways) {
    this.vertx = vertx;
    this.pool = pool;
    types.forEach(
        (type, options) ->
            pool.register(
                type, options, task -> calls.get(task.payload().getInteger("call")).run()));
    if (ways.contains(Way.STORE)) {
      store = TaskStore.start(pool, new StoreOptions("sqlite::memory:")).await();
    } else {
      pool.start().await();
    }
    if (ways.contains(Way.SOURCE)) {
      pool.load(source);
    }
    if (ways.contains(Way.HTTP) || ways.contains(Way.ROUTE)) {
      listen(types);
    }
  }

  private void listen(Map<String, TypeOptions> types) {
    Router router = Router.router(vertx);
    router.route("/ops/*").subRouter(new PoolRouter(Access.loopbackOnly(), pool).build());
    types.forEach(
        (type, options) -> {
          long deadlineMs = requireNonNullElse(options.getDefaults().getDeadlineMs(), 3_600_000L);
          router
              .post("/" + type + "/:call")
              .respond(
                  PoolHandlers.responding(
                      pool,
                      type,
                      deadlineMs,
                      request ->
                          JsonObject.of(
                              "ran",
                              calls.get(Integer.parseInt(request.pathParam("call"))).run())));
        });
    router
        .route()
        .failureHandler(PoolHandlers::refusals)
        .failureHandler(request -> request.response().setStatusCode(500).end());
    int port =
        vertx.createHttpServer().requestHandler(router).listen(0, "127.0.0.1").await().actualPort();
    client =
        vertx.createHttpClient(
            new HttpClientOptions().setDefaultHost("127.0.0.1").setDefaultPort(port),
            new io.vertx.core.http.PoolOptions().setHttp1MaxSize(200));
  }

  /** Returns once the call has been accepted or refused, so that the next comes after it. */
  Call sendInTurn(Way way, Call call) {
    if (way == Way.STORE) {
      // The request that follows joins the stored task, to hear its outcome.
      call.options.setId(requireNonNullElse(call.options.getId(), "call-" + calls.size()));
      store
          .enqueue(new NewTask(call.type, JsonObject.of("call", calls.size()), call.options))
          .await();
      return send(way, call);
    }
    long before = pool.stats().accepted();
    send(way, call);
    while (pool.stats().accepted() == before && !call.outcome.isDone()) {
      Thread.onSpinWait();
    }
    return call;
  }

  synchronized Call send(Way way, Call call) {
    int number = calls.size();
    calls.add(call);
    JsonObject payload = JsonObject.of("call", number);
    JsonObject message = call.options.toJson().put("type", call.type).put("payload", payload);
    try {
      switch (way) {
        case LAMBDA ->
            hear(call, pool.submit(call.type, (Callable<Boolean>) call::run, call.options));
        case PAYLOAD -> hear(call, pool.submit(call.type, payload, call.options));
        case BUS -> hear(call, vertx.eventBus().request("pool.submit", message));
        case STORE ->
            hear(call, vertx.eventBus().request("pool.submit", message.put("durable", true)));
        case HTTP -> post(call, "/ops/api/pools/pool/tasks", message);
        case ROUTE -> post(call, "/" + call.type + "/" + number, JsonObject.of());
        case SOURCE -> source.add(call);
        case EXECUTOR ->
            hearOnThread(call, pool.executor(call.type).submit((Callable<Boolean>) call::run));
        case STAGE ->
            CompletableFuture.supplyAsync(call::run, pool.executor(call.type))
                .whenComplete(
                    (result, failure) ->
                        call.tell(
                            Outcome.of(
                                failure instanceof CompletionException
                                    ? failure.getCause()
                                    : failure)));
      }
    } catch (RejectedExecutionException refusal) {
      call.tell(Outcome.REFUSED);
    }
    return call;
  }

  private static void hear(Call call, Future<?> future) {
    future.onComplete((result, failure) -> call.tell(Outcome.of(failure)));
  }

  /** The JDK's future has no callback. */
  private static void hearOnThread(Call call, java.util.concurrent.Future<?> future) {
    new Thread(
            () -> {
              Throwable failure = catchThrowable(future::get);
              call.tell(
                  Outcome.of(failure instanceof ExecutionException ? failure.getCause() : failure));
            })
        .start();
  }

  private void post(Call call, String path, JsonObject body) {
    client
        .request(HttpMethod.POST, path)
        .compose(
            request -> request.putHeader("Content-Type", "application/json").send(body.toBuffer()))
        .map(response -> Outcome.ofCode(response.statusCode()))
        .onComplete(call::tell, call.outcome::completeExceptionally);
  }
}
