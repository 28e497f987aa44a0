package dev.tidepool.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import io.vertx.core.Future;
import io.vertx.core.eventbus.DeliveryOptions;
import io.vertx.core.eventbus.ReplyException;
import io.vertx.core.json.JsonObject;
import java.net.ConnectException;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A task means the same to its sender, whether it is in memory, in SQLite or in PostgreSQL. */
abstract class TaskContract extends StoreFixture {
  @BeforeEach
  void startPool() {
    start();
    pool.register(
        "deaf",
        task -> {
          ran.add(task.id());
          waitForGateIgnoringInterrupts();
          return ran.add("returned");
        });
  }

  private Future<JsonObject> send(String type, String id, Object... fields) {
    return request("pool.submit", message(type, id, fields));
  }

  private static JsonObject message(String type, String id, Object... fields) {
    JsonObject message =
        JsonObject.of("type", type, "id", id, "payload", JsonObject.of("failures", 2));
    IntStream.range(0, fields.length / 2)
        .forEach(i -> message.put((String) fields[2 * i], fields[2 * i + 1]));
    return message;
  }

  private JsonObject status(String id) {
    return request("pool.status", JsonObject.of("id", id)).await();
  }

  private static String refusal(Future<?> reply) {
    ReplyException failure = (ReplyException) failureOf(reply);
    return failure.failureCode() + " " + failure.getMessage();
  }

  @Test
  void anIdIsOneTaskHoweverItsSendersWait() throws Exception {
    Future<JsonObject> first = send("wait", "a");
    ran.take();
    assertThat(send("wait", "a", "reply", "accepted").await().getBoolean("durable"))
        .isEqualTo(database() != null);
    assertThat(status("a").getMap()).containsEntry("state", "running").containsEntry("attempts", 1);
    assertThat(refusal(send("note", "a"))).isEqualTo("400 id \"a\" belongs to a task of type wait");
    Future<JsonObject> second = send("wait", "a");
    gate.countDown();
    assertThat(second.await())
        .isEqualTo(first.await())
        .isEqualTo(send("wait", "a").await())
        .isEqualTo(status("a"));
    assertThat(ran).isEmpty();
  }

  @Test
  void aTaskKnowsItsTenantOrElseThatOfItsType() {
    pool.register(
        "whose",
        new TypeOptions().setDefaults(new TaskOptions().setTenant("house")),
        TaskContext::tenant);
    assertThat(send("whose", "a", "tenant", "Åsa & Co").await().getString("result"))
        .isEqualTo("Åsa & Co");
    assertThat(send("whose", "b").await().getString("result")).isEqualTo("house");
    assertThat(pool.tasks().find("a").await().orElseThrow().options().getString("tenant"))
        .isEqualTo("Åsa & Co");
    assertThat(refusal(send("whose", "c", "tenant", "x".repeat(257)))).startsWith("400 tenant");
  }

  @Test
  void anOutageCostsABacklogOnlyTheAttemptsThatTestForRecovery() throws Exception {
    AtomicInteger failedCalls = new AtomicInteger();
    pool.register(
        "send",
        task -> {
          if (gate.getCount() > 0) {
            failedCalls.incrementAndGet();
            throw new ConnectException("connection refused");
          }
          return true;
        });
    List<Future<JsonObject>> replies =
        IntStream.range(0, 100)
            .mapToObj(i -> send("send", "t" + i, "maxAttempts", 4, "backoffMs", 50))
            .toList();
    // Without the outage, the whole backlog would be dead well before this many tests.
    awaitStats(
        stats ->
            stats.getJsonObject("types").getJsonObject("send").getBoolean("outage")
                && failedCalls.get() >= 110);
    gate.countDown();
    Future.join(replies).otherwiseEmpty().await();
    assertThat(replies.stream().filter(Future::succeeded).count()).isGreaterThanOrEqualTo(95);
  }

  @Test
  void aDownstreamIsLimitedByItsName() {
    pool.register("a", new TypeOptions().setDownstream("db"))
        .register("b", new TypeOptions().setDownstream("db"));
    JsonObject stats =
        request("pool.control", JsonObject.of("action", "limit", "downstream", "db", "max", 2))
            .await();
    assertThat(stats.getJsonObject("downstreams").getJsonObject("db").getMap())
        .containsEntry("limit", 2)
        .containsEntry("max", 2);
    assertThat(stats.getJsonObject("types").getJsonObject("b").getMap())
        .containsEntry("limit", 2)
        .containsEntry("downstream", "db");
    pool.relearn("db").await();
    assertThat(pool.evidence("db").conclusion())
        .endsWith("an operator has set its limit to at most 2");
    assertThat(reasonOf(pool.relearn("dbb"))).isEqualTo(PoolException.Reason.UNKNOWN_TYPE);
  }

  @Test
  void aKeyIsOneOrderHoweverItsSendersWait() throws Exception {
    send("note", "a", "key", "k", "reply", "accepted", "delayMs", 50);
    send("flaky", "b", "key", "k", "maxAttempts", 3, "backoffMs", 1);
    send("note", "c", "key", "k", "reply", "accepted", "priority", 9);
    send("note", null, "key", "k").await();
    assertThat(take(5)).containsExactly("a", "b1", "b2", "b3", "c");
  }

  @ParameterizedTest
  @CsvSource({
    "timeoutMs, 504 attempt 1 ran longer than timeoutMs (700)",
    "deadlineMs, 504 not done within deadlineMs (700)"
  })
  void aTimeLimitIsToldAtOnceAndItsBodyKeepsTheKey(String limit, String told) throws Exception {
    Future<JsonObject> slow = send("deaf", "slow", "key", "k", limit, 700);
    Future<JsonObject> next = send("note", "next", "key", "k");
    assertThat(refusal(slow)).isEqualTo(told);
    assertThat(status("slow").getMap()).containsEntry("state", "failed").containsEntry("code", 504);
    gate.countDown();
    next.await();
    assertThat(ran).last().isEqualTo("next");
    assertThat(refusal(send("deaf", "slow"))).isEqualTo(told);
  }

  @Test
  void aDeadlineIsToldWhileItsTaskStillWaits() {
    assertThat(refusal(send("note", "delayed", "delayMs", 3_600_000, "deadlineMs", 30)))
        .isEqualTo("504 not done within deadlineMs (30)");
    pool.pause();
    assertThat(refusal(send("note", "paused", "deadlineMs", 30)))
        .isEqualTo("504 not done within deadlineMs (30)");
    assertThat(status("paused").getMap())
        .containsEntry("state", "failed")
        .containsEntry("attempts", 0);
    assertThat(ran).isEmpty();
  }

  @Test
  void aFailureIsTheLastAttemptsAndAResendGetsItToo() {
    String told = refusal(send("flaky", "a", "maxAttempts", 2, "backoffMs", 1));
    assertThat(told).startsWith("500 java.io.IOException: boom");
    assertThat(refusal(send("flaky", "a"))).startsWith("500 java.io.IOException: boom");
    assertThat(ran).containsExactly("a1", "a2");
  }

  @Test
  void aResultThatIsNotJsonIsAnErrorButNoReasonToRunAgain() {
    pool.register("odd", task -> ran.add("odd") ? new Object() : null);
    for (int i = 0; i < 2; i++) {
      assertThat(refusal(send("odd", "a", "maxAttempts", 2)))
          .startsWith("500 the task succeeded, but its result is not a JSON value");
    }
    assertThat(ran).hasSize(1);
  }

  @Test
  void aCancelTellsEverySender() throws Exception {
    Future<JsonObject> running = send("deaf", "a", "key", "k");
    Future<JsonObject> waiting = send("note", "b", "key", "k");
    send("note", "b", "reply", "accepted").await();
    ran.take();
    for (String id : List.of("b", "a")) {
      assertThat(request("pool.cancel", JsonObject.of("id", id)).await().getBoolean("cancelled"))
          .isTrue();
    }
    assertThat(List.of(refusal(running), refusal(waiting)))
        .containsOnly("409 the task was cancelled");
  }

  @Test
  void sendersThatGaveUpDoNotShutOutTheNext() throws Exception {
    send("wait", "a", "reply", "accepted").await();
    DeliveryOptions impatient = new DeliveryOptions().setSendTimeout(1);
    for (int round = 0; round < 11; round++) {
      IntStream.range(0, 1_000)
          .forEach(i -> vertx.eventBus().request("pool.submit", message("wait", "a"), impatient));
      send("wait", "a", "reply", "accepted").await();
    }
    Future<JsonObject> patient = send("wait", "a");
    send("wait", "a", "reply", "accepted").await();
    gate.countDown();
    assertThat(patient.await().getBoolean("result")).isTrue();
  }
}
