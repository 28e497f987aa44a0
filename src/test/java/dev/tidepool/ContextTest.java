package dev.tidepool;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.TaskHandle;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.propagation.W3CTraceContextPropagator;
import io.opentelemetry.context.Scope;
import io.opentelemetry.context.propagation.ContextPropagators;
import io.opentelemetry.sdk.OpenTelemetrySdk;
import io.vertx.core.DeploymentOptions;
import io.vertx.core.Future;
import io.vertx.core.Handler;
import io.vertx.core.Promise;
import io.vertx.core.ThreadingModel;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientRequest;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.internal.ContextInternal;
import io.vertx.core.json.JsonObject;
import io.vertx.tracing.opentelemetry.OpenTelemetryTracingFactory;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What a task's body may do with Vert.x, and what it inherits from its submitter. */
class ContextTest extends PoolFixture {
  private static final String TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";

  @ParameterizedTest
  @EnumSource(
      value = ThreadingModel.class,
      names = {"EVENT_LOOP", "WORKER"})
  void aTaskCanWaitForVertxAndSeesItsSubmittersLocals(ThreadingModel model) {
    deploy(options(1, 1));
    vertx.eventBus().consumer("echo", message -> message.reply(message.body()));
    vertx
        .deployVerticle(
            context -> {
              context.putLocal(
                  ContextInternal.LOCAL_MAP, new ConcurrentHashMap<>(Map.of("tenant", "acme")));
              return pool.submit(
                      () -> {
                        join(vertx.timer(1));
                        return join(vertx
                                .eventBus()
                                .request(
                                    "echo",
                                    Vertx.currentContext()
                                        .getLocal(ContextInternal.LOCAL_MAP)
                                        .get("tenant")))
                            .body();
                      })
                  .map(tenant -> assertThat(tenant).isEqualTo("acme"));
            },
            new DeploymentOptions().setThreadingModel(model))
        .await();
  }

  @Test
  void tasksWithoutASubmitterShareNoLocals() {
    deploy(options(1, 1));
    pool.queue()
        .addTask(
            () ->
                Vertx.currentContext()
                    .putLocal(ContextInternal.LOCAL_MAP, new ConcurrentHashMap<>()))
        .await();
    assertThat(
            pool.submit(() -> Vertx.currentContext().getLocal(ContextInternal.LOCAL_MAP)).await())
        .isNull();
  }

  @Test
  void aClientThatATaskMadeOutlivesItsWorker() throws Exception {
    deploy(options(0, 1).setIdleTimeoutMs(1));
    int port = serve(request -> request.response().end("hello"));
    HttpClient client =
        pool.submit(
                () -> {
                  HttpClient made = vertx.createHttpClient();
                  join(get(made, port));
                  return made;
                })
            .await();
    assertThreadsEnd();
    assertThat(pool.submit(() -> join(get(client, port))).await()).isEqualTo("hello");
  }

  @Test
  void aTraceContinuesThroughJavaAndBusTasks() {
    OpenTelemetrySdk telemetry =
        OpenTelemetrySdk.builder()
            .setPropagators(ContextPropagators.create(W3CTraceContextPropagator.getInstance()))
            .build();
    use(Vertx.builder().withTracer(new OpenTelemetryTracingFactory(telemetry)).build());
    deploy(options(1, 1));
    Callable<String> childSpansTrace =
        () -> {
          Span child = telemetry.getTracer("test").spanBuilder("query").startSpan();
          try (Scope scope = child.makeCurrent()) {
            return scope == null ? "" : Span.current().getSpanContext().getTraceId();
          }
        };
    pool.register("trace", task -> childSpansTrace.call());
    int port =
        serve(
            request ->
                pool.submit(childSpansTrace)
                    .compose(
                        java ->
                            request("pool.submit", JsonObject.of("type", "trace"))
                                .map(bus -> java + bus.getString("result")))
                    .onSuccess(request.response()::end));
    assertThat(get(vertx.createHttpClient(), port).await()).isEqualTo(TRACE + TRACE);
    assertThat(pool.submit(childSpansTrace).await()).isNotEqualTo(TRACE);
  }

  @Test
  void aDisconnectCancelsTheTask() throws Exception {
    deploy(options(1, 1));
    CountDownLatch running = new CountDownLatch(1);
    Promise<Throwable> failure = Promise.promise();
    int port =
        serve(
            request -> {
              TaskHandle<Void> task =
                  pool.queue()
                      .addTask(
                          () -> {
                            running.countDown();
                            gate.await();
                          });
              request.response().closeHandler(closed -> task.cancel());
              task.onFailure(failure::complete);
            });
    HttpClient client = vertx.createHttpClient();
    HttpClientRequest request = client.request(HttpMethod.GET, port, "127.0.0.1", "/").await();
    request.end();
    running.await();
    request.connection().close();
    assertThat(failure.future().await()).hasMessageContaining("cancelled");
  }

  private int serve(Handler<HttpServerRequest> handler) {
    return vertx
        .createHttpServer()
        .requestHandler(handler)
        .listen(0, "127.0.0.1")
        .await()
        .actualPort();
  }

  private static Future<String> get(HttpClient client, int port) {
    return client
        .request(HttpMethod.GET, port, "127.0.0.1", "/")
        .compose(
            request ->
                request
                    .putHeader("traceparent", "00-" + TRACE + "-00f067aa0ba902b7-01")
                    .send()
                    .compose(HttpClientResponse::body))
        .map(Buffer::toString);
  }

  private static <T> T join(Future<T> future) {
    return future.toCompletionStage().toCompletableFuture().join();
  }

  @Test
  void aTaskFromAWorkerVerticleSeesThatVerticlesClassLoader() {
    pool = ThreadPoolManager.deploy(vertx, options(1, 1).setName("loaders")).await();
    ClassLoader own = new ClassLoader() {};
    vertx
        .deployVerticle(
            context ->
                pool.submit(() -> Thread.currentThread().getContextClassLoader())
                    .expecting(own::equals),
            new DeploymentOptions().setThreadingModel(ThreadingModel.WORKER).setClassLoader(own))
        .await();
    assertThat(pool.submit(() -> Thread.currentThread().getContextClassLoader()).await())
        .isNotSameAs(own);
  }
}
