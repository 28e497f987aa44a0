package dev.tidepool.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.TaskContext;
import io.vertx.core.Context;
import io.vertx.core.MultiMap;
import io.vertx.core.http.Cookie;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.HttpException;
import java.io.IOException;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PoolHandlersTest extends WebFixture {
  private final BlockingQueue<String> steps = new LinkedBlockingQueue<>();

  private final List<Throwable> passedOn = new CopyOnWriteArrayList<>();

  @BeforeEach
  void route() {
    deploy(options(1, 1).setQueueCapacity(0));
    root = Router.router(vertx);
    root.route().failureHandler(PoolHandlers::refusals);
    root.route()
        .failureHandler(
            request -> {
              passedOn.add(request.failure());
              request.next();
            });
    root.get("/ops/write")
        .handler(
            PoolHandlers.blocking(
                pool, "db", 60_000, request -> request.end(TaskContext.current().type())));
    root.get("/ops/chain")
        .handler(
            PoolHandlers.blocking(pool, "db", 60_000, request -> request.put("user", "ada").next()))
        .handler(request -> request.end(request.get("user") + " " + Context.isOnEventLoopThread()));
    root.get("/ops/throw")
        .handler(
            PoolHandlers.blocking(
                pool,
                "db",
                60_000,
                request -> {
                  throw new HttpException(418);
                }));
    root.get("/ops/value")
        .respond(PoolHandlers.responding(pool, "db", 60_000, request -> JsonObject.of("a", 1)));
    root.get("/ops/whose")
        .handler(
            PoolHandlers.blocking(
                pool,
                "db",
                60_000,
                request -> request.request().getHeader("X-Tenant"),
                request -> request.end(String.valueOf(TaskContext.current().tenant()))));
    root.get("/ops/plain").respond(request -> pool.submit("db", () -> JsonObject.of("a", 1)));
    root.get("/ops/late").handler(PoolHandlers.blocking(pool, "db", 30, request -> gate.await()));
    root.get("/ops/wait")
        .handler(PoolHandlers.blocking(pool, "db", 60_000, this::waitToBeCancelled))
        .handler(request -> steps.add("passed on"));
    listen(0);
  }

  @Test
  void aRequestNamesItsTenant() throws IOException {
    pool.resize(2, 2).await();
    assertThat(send("GET /whose", "", "X-Tenant: acme").body()).isEqualTo("acme");
    assertThat(send("GET /whose", "").body()).isEqualTo("null");
    assertThat(send("GET /whose", "", "X-Tenant: " + "x".repeat(257)).code()).isEqualTo(400);
  }

  private void waitToBeCancelled(RoutingContext request) throws InterruptedException {
    TaskContext.current().onCancel(() -> steps.add("cancelled"));
    steps.add("running");
    gate.await();
    steps.add("not interrupted");
    request.next();
  }

  /** A worker may still be busy just after its response has gone out. */
  private Answer get(String path) throws IOException {
    awaitStats(stats -> stats.getInteger("active") == 0);
    return send("GET " + path, "");
  }

  @Test
  void aHandlerWritesPassesOnOrThrowsAsABlockingHandlerDoes() throws IOException {
    assertThat(get("/write").body()).isEqualTo("db");
    assertThat(get("/chain").body()).isEqualTo("ada true");
    assertThat(get("/throw").code()).isEqualTo(418);
    assertThat(List.of(get("/value").body(), get("/plain").body())).containsOnly("{\"a\":1}");
    assertThat(get("/late").code()).isEqualTo(504);
  }

  @ParameterizedTest
  @ValueSource(strings = {"/write", "/value", "/plain"})
  void refusalsReachTheClient(String path) throws Exception {
    block(1);
    assertThat(send("GET " + path, ""))
        .matches(answer -> answer.code() == 429 && answer.head().contains("Retry-After: 1"));
    pool.close();
    assertThat(send("GET " + path, "").code()).isEqualTo(503);
    assertThat(passedOn).as("what Vert.x would log").isEmpty();
  }

  @Test
  void aHandlerThatAnswersAtOnceIsNoFailure() throws Exception {
    for (int round = 0; round < 100; round++) {
      // The only worker may still be on its way back, and the queue has no room.

      assertThat(send("GET /write", "").code()).isIn(200, 429);
    }
    assertThat(passedOn).isEmpty();
  }

  @Test
  void aClientThatLeavesCancelsItsTaskWithoutAnInterrupt() throws Exception {
    Socket client = open("GET /wait", "");
    assertThat(steps.take()).isEqualTo("running");
    client.close();
    assertThat(steps.take()).isEqualTo("cancelled");
    gate.countDown();
    assertThat(steps.take()).isEqualTo("not interrupted");
    assertThat(get("/write").body()).isEqualTo("db");
    assertThat(steps).isEmpty();
  }

  @Test
  void aRefusalCarriesNothingOfTheHandlersWhoseLaterWritesFail() throws Exception {
    root.get("/ops/half")
        .handler(
            request -> {
              request.response().putHeader("X-Request", "7");
              request.next();
            })
        .handler(PoolHandlers.blocking(pool, "db", 60_000, this::answerHalfAndBeCancelled));
    Answer answer = get("/half");
    assertThat(answer.code()).isEqualTo(503);
    assertThat(answer.body()).isEqualTo("Service Unavailable");
    assertThat(answer.head()).contains("X-Request: 7").doesNotContain("mine", "999");
    gate.countDown();
    assertThat(steps.take()).isEqualTo("write refused");
  }

  private void answerHalfAndBeCancelled(RoutingContext request) {
    MultiMap headers = request.request().response().headers().add("Cache-Control", "mine");
    request
        .response()
        .setStatusMessage("mine")
        .putHeader("Content-Length", "999")
        .addCookie(Cookie.cookie("a", "mine"));
    request.etag("mine").addHeadersEndHandler(end -> headers.add("X-Late", "mine"));
    assertThat(request.response()).isEqualTo(request.request().response());
    pool.cancel(TaskContext.current().id());
    waitForGateIgnoringInterrupts();
    try {
      request.response().end("mine");
    } catch (CancellationException answered) {
      steps.add("write refused");
    }
  }
}
