package dev.tidepool;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskContext;
import io.vertx.core.Future;
import io.vertx.core.eventbus.ReplyException;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BusTest extends PoolFixture {
  @BeforeEach
  void deployWithTypes() {
    deploy(options(1, 1).setQueueCapacity(2));
    pool.register("echo", TaskContext::payload)
        .register("wait", task -> gate.await(1, TimeUnit.HOURS))
        .register("object", task -> new Object())
        .register(
            "throw",
            task -> {
              throw new PoolException(PoolException.Reason.QUEUE_FULL, "a child's\nfailure");
            });
  }

  @Test
  void aRequestGetsTheResult() {
    JsonObject reply =
        submit(
                "{'type':'echo','payload':{'a':1},'id':'x','priority':2,'key':'k','timeoutMs':'9000','durable':false,'delayMs':null}")
            .await();
    assertThat(reply.fieldNames())
        .containsExactly("id", "state", "result", "attempts", "waitMs", "runMs");
    assertThat(reply.getMap())
        .containsEntry("id", "x")
        .containsEntry("state", "succeeded")
        .containsEntry("result", JsonObject.of("a", 1))
        .containsEntry("attempts", 1);
  }

  @Test
  void anAcceptedTaskCanBeLookedUpJoinedAndCancelled() {
    JsonObject accepted = submit("{'type':'wait','reply':'accepted'}").await();
    JsonObject id = JsonObject.of("id", accepted.getString("id"));
    assertThat(accepted).isEqualTo(id.copy().put("state", "accepted").put("durable", false));
    assertThat(request("pool.status", id).await().getString("state")).isIn("queued", "running");
    Future<JsonObject> resend = request("pool.submit", id.copy().put("type", "wait"));
    submit("{'type':'echo','reply':'accepted'}").await();
    assertThat(request("pool.cancel", id).await().getBoolean("cancelled")).isTrue();
    assertThat(code(resend)).isEqualTo(409);
    assertThat(request("pool.cancel", id).await().getMap())
        .containsEntry("cancelled", false)
        .containsEntry("state", "cancelled");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      submit  | {}                                         | 400 | type must be the name of a registered type
      submit  | {'type':7}                                 | 400 | type must be
      submit  | {'type':'java.lang.Runtime'}               | 404 | registered: [echo, object, throw, wait]
      submit  | {'type':'echo','timeout':5}                | 400 | unknown key "timeout"; allowed: type, id,
      submit  | {'type':'echo','payload':[1]}              | 400 | payload must be a JSON object
      submit  | {'type':'echo','priority':1.5}             | 400 | priority must be a whole number
      submit  | {'type':'echo','timeoutMs':0}              | 400 | timeoutMs must be a whole number from 1
      submit  | {'type':'echo','delayMs':1e30}             | 400 | delayMs must be
      submit  | {'type':'echo','id':''}                    | 400 | id must be a string
      submit  | {'type':'echo','reply':'never'}            | 400 | one of result, accepted
      submit  | {'type':'echo','durable':true}             | 400 | no store
      submit  | {'type':'throw'}                           | 500 | a child's
      submit  | {'type':'object'}                          | 500 | not a JSON value
      submit  | {'type':'wait','timeoutMs':5}              | 504 | timeoutMs
      submit  | {'type':'echo','delayMs':99,'deadlineMs':1}| 504 | deadlineMs
      cancel  | {'id':'nobody'}                            | 404 | nobody
      cancel  | {}                                         | 400 | id must be
      control | {'action':'explode'}                       | 400 | one of stats, nodes, running
      control | {'action':'resize'}                        | 400 | minWorkers, maxWorkers
      control | {'action':'resize','minWorkers':2}         | 400 | at most maxWorkers (1)
      control | {'action':'pause','for':5}                 | 400 | unknown key "for"
      """)
  void aFailureHasACodeAndACauseAndDisturbsNothing(
      String address, String body, int code, String cause) {
    Future<JsonObject> reply = request("pool." + address, json(body));
    assertThat(code(reply)).isEqualTo(code);
    assertThat(reply.cause()).hasMessageContaining(cause);
    assertThat(submit("{'type':'echo'}").await().getString("state")).isEqualTo("succeeded");
  }

  @Test
  void aBodyThatIsNoObjectIsRefused() {
    assertThat(code(request("pool.submit", "echo"))).isEqualTo(400);
    assertThat(code(request("pool.control", null))).isEqualTo(400);
  }

  @Test
  void anObjectTravelsByReferenceAndACopyIsRefused() {
    AtomicInteger runs = new AtomicInteger();
    ITask task = runs::incrementAndGet;
    vertx.eventBus().request("pool.submit", task, ThreadPoolManager.taskDelivery()).await();
    assertThat(runs).hasValue(1);
    assertThat(failureOf(request("pool.submit", (ITask & Serializable) () -> {})))
        .hasMessageContaining("taskDelivery");
  }

  @Test
  void refusedSendsAreCountedPublishedAndLoggedTogether() throws Exception {
    block(1);
    IntStream.range(0, 1_002)
        .forEach(i -> vertx.eventBus().send("pool.submit", json("{'type':'echo'}")));
    assertThat(code(submit("{'type':'echo'}"))).isEqualTo(429);
    assertThat(pool.stats().rejected()).isEqualTo(1_001);
    gate.countDown();
    pool.close().await();
    for (long published = 0; published < 1_001; ) {
      published += awaitEvent("rejected").getLong("count");
    }
    assertThat(logged).hasSizeLessThan(30);
    assertThat(
            logged.stream()
                .mapToLong(
                    line ->
                        line.contains("count=")
                            ? Long.parseLong(line.replaceAll(".*count=", ""))
                            : 1)
                .sum())
        .isEqualTo(1_000);
  }

  @Test
  void aFailureThatNobodyWaitsForIsLoggedOnOneLine() throws Exception {
    vertx.eventBus().send("pool.submit", json("{'type':'throw'}"));
    assertThat(logged.take()).contains("a child's\\nfailure").doesNotContain("\n");
    assertThat(awaitEvent("task failed").getString("type")).isEqualTo("throw");
  }

  @Test
  void controlPausesClearsResizesAndResumes() {
    assertThat(control("{'action':'pause'}").getString("state")).isEqualTo("paused");
    submit("{'type':'echo','reply':'accepted'}").await();
    assertThat(control("{'action':'clear'}").getInteger("cleared")).isOne();
    assertThat(control("{'action':'resize','maxWorkers':9}").getMap())
        .containsEntry("minWorkers", 1)
        .containsEntry("maxWorkers", 9);
    control("{'action':'resume'}");
    assertThat(control("{'action':'stats'}").getMap())
        .containsEntry("state", "running")
        .containsEntry("cancelled", 1L);
  }

  @Test
  void aDrainingPoolAnswers503() throws Exception {
    block(1);
    pool.close();
    assertThat(code(submit("{'type':'echo'}"))).isEqualTo(503);
  }

  @Test
  void statsArePublished() {
    submit("{'type':'echo'}").await();
    assertThat(awaitStats(stats -> stats.getLong("succeeded") == 1).fieldNames())
        .contains(
            "pool",
            "node",
            "workers",
            "active",
            "sleeping",
            "stuck",
            "minWorkers",
            "maxWorkers",
            "limit",
            "limitReason",
            "queued",
            "accepted",
            "failed",
            "cancelled",
            "rejected",
            "rate",
            "waitMs",
            "runMs",
            "oldestWaitMs");
  }

  private Future<JsonObject> submit(String body) {
    return request("pool.submit", json(body));
  }

  private JsonObject control(String body) {
    return request("pool.control", json(body)).await();
  }

  private static JsonObject json(String singleQuoted) {
    return new JsonObject(singleQuoted.replace('\'', '"'));
  }

  private static int code(Future<?> reply) {
    return ((ReplyException) failureOf(reply)).failureCode();
  }

  @Test
  void aBrokenExceptionOrAResultThatContainsItselfStillGetsAReply() {
    pool.register(
        "broken",
        task -> {
          throw new IOException() {
            @Override
            public String getMessage() {
              throw new StackOverflowError();
            }
          };
        });
    pool.register("cycle", task -> task.payload().put("self", task.payload()));
    for (String type : List.of("broken", "broken", "cycle")) {
      assertThat(code(request("pool.submit", JsonObject.of("type", type)))).isEqualTo(500);
    }
    assertThat(control("{'action':'failures'}").getJsonArray("tasks")).hasSize(2);
  }
}
