package dev.tidepool.store;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.TaskStatus.State;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.pool.Pool;
import dev.tidepool.store.db.Schema;
import io.vertx.core.Deployable;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.sql.Connection;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What every store must do. */
abstract class StoreContract extends StoreFixture {
  @Test
  void aMessageIsDurableUnlessItsResultIsAwaitedOrItSaysOtherwise() {
    start();
    JsonObject payload = JsonObject.of("text", "é'\"\0$1 NOW");
    JsonObject note = JsonObject.of("type", "note", "payload", payload);
    JsonObject accepted = request("pool.submit", note.copy().put("reply", "accepted")).await();
    assertThat(accepted.getBoolean("durable")).isTrue();
    assertThat(await(accepted.getString("id"), State.SUCCEEDED).result()).isEqualTo(payload);
    assertThat(
            request("pool.status", JsonObject.of("id", accepted.getString("id")))
                .await()
                .getJsonObject("result"))
        .isEqualTo(payload);
    assertThat(
            request("pool.submit", note.copy().put("reply", "accepted").put("durable", false))
                .await()
                .getBoolean("durable"))
        .isFalse();
    request("pool.submit", note).await();
    assertThat(
            request("pool.submit", note.copy().put("durable", true))
                .await()
                .getJsonObject("result"))
        .isEqualTo(payload);
    assertThat(query("SELECT seq FROM tidepool_task")).hasSize(2);
    assertThat(failureOf(request("pool.submit", note.copy().put("durable", true).put("key", "\0"))))
        .hasMessageContaining("character 0");
  }

  @Test
  void priorityDelayIdsAndCancelHoldAcrossARestart() throws Exception {
    start(poolOptions().setMaxWorkers(1));
    pool.pause();
    assertThat(
            store
                .enqueue(
                    List.of(
                        task("note", "later", "delayMs", 3_600_000),
                        task("note", "low", "priority", -1),
                        task("note", "a"),
                        task("note", "gone"),
                        task("note", "a"),
                        task("note", null),
                        task("note", "high", "priority", 1)))
                .await())
        .hasSize(7)
        .contains("a", "high");
    assertThat(store.cancel("gone").await()).isTrue();
    pool.close().await();
    start(poolOptions().setMaxWorkers(1));
    assertThat(String.join(" ", take(4))).matches("high a stored-\\d+ low");
    store.enqueue(List.of(task("note", "a"), task("note", "soon", "delayMs", 30))).await();
    assertThat(ran.take()).isEqualTo("soon");
    assertThat(await("soon", State.SUCCEEDED).waitMs()).isGreaterThanOrEqualTo(25);
    awaitStats(
        stats -> pool.stats().stored().waiting() == 1 && pool.stats().stored().claimed() == 0);
    assertThat(pool.stats().stored().types())
        .containsEntry("note", new PoolStats.Backlog(0, 1, 0, 0, 0, 0, true, false));
    assertThat(store.cancel("a").await()).isFalse();
  }

  @Test
  void tasksCommitWithTheUsersTransactionOrComeFromPlainSql() throws Exception {
    start();
    failureOf(
        sql.withTransaction(
            tx ->
                store
                    .enqueue(tx, List.of(task("note", "rolled back")))
                    .compose(ids -> Future.failedFuture("no"))));
    sql.withTransaction(tx -> store.enqueue(tx, List.of(task("note", "committed")))).await();
    assertThat(ran.take()).isEqualTo("committed");
    assertThat(store.status("rolled back").await()).isEmpty();
    query(
        "INSERT INTO tidepool_task (pool, type, id, payload, key) VALUES ('pool', 'note', 'bad', '[1', 'k'), ('pool', 'note', 'plain', '{}', 'k'), ('pool', 'elsewhere', 'x', '{}', NULL)");
    assertThat(ran.take()).isEqualTo("plain");
    assertThat(await("bad", State.FAILED).failure()).hasMessageContaining("malformed");
    assertThat(await("x", State.QUEUED).attempts()).isZero();
  }

  @Test
  void aKeyWaitsThroughRetriesAndGoesOnPastADeadTaskThatCanBeRetried() throws Exception {
    start();
    store
        .enqueue(
            List.of(
                task("flaky", "a", "key", "k", "maxAttempts", 3, "backoffMs", 1),
                task("flaky", "b", "key", "k", "maxAttempts", 2, "backoffMs", 1),
                task("note", "c", "key", "k")))
        .await();
    assertThat(take(6)).containsExactly("a1", "a2", "a3", "b1", "b2", "c");
    assertThat(store.dead(null).await())
        .singleElement()
        .matches(
            dead ->
                dead.id().equals("b")
                    && dead.attempts() == 2
                    && dead.failure().toString().startsWith("java.io.IOException: boom"));
    assertThat(store.dead("b").await()).isEmpty();
    assertThat(
            request("pool.control", JsonObject.of("action", "dead"))
                .await()
                .getJsonArray("tasks")
                .getJsonObject(0)
                .getInteger("code"))
        .isEqualTo(500);
    gate.countDown();
    request("pool.control", JsonObject.of("action", "retry", "id", "b")).await();
    assertThat(await("b", State.SUCCEEDED).attempts()).isOne();
    assertThat(store.retry("b").await()).isFalse();
  }

  @Test
  void aTimedOutTaskHoldsItsKeyUntilItReturnsAndADeadlineCountsFromTheEnqueue() throws Exception {
    start();
    pool.register(
        "deaf",
        task -> {
          waitForGateIgnoringInterrupts();
          return ran.add("returned");
        });
    store
        .enqueue(
            List.of(
                task("deaf", "slow", "key", "k", "timeoutMs", 20),
                task("note", "late", "key", "k", "deadlineMs", 10),
                task("note", "next", "key", "k")))
        .await();
    await("slow", State.FAILED);
    awaitEvent("stuck");
    assertThat(ran).isEmpty();
    gate.countDown();
    assertThat(take(2)).containsExactly("returned", "next");
    assertThat(List.of(await("slow", State.FAILED).reason(), await("late", State.FAILED).reason()))
        .containsExactly(PoolException.Reason.TIMEOUT, PoolException.Reason.DEADLINE);
  }

  @Test
  void anotherNodeCancelsARunningTask() throws Exception {
    start();
    store.enqueue(task("wait", "a")).await();
    ran.take();
    assertThat(
            TaskStore.start(otherNode(poolOptions()), storeOptions()).await().cancel("a").await())
        .isTrue();
    assertThat(ran.take()).isEqualTo("interrupted");
    assertThat(await("a", State.CANCELLED).reason()).isEqualTo(PoolException.Reason.CANCELLED);
  }

  @Test
  void slowTasksSpreadOverNodes() throws Exception {
    start();
    store.enqueue(IntStream.range(0, 50).mapToObj(i -> task("wait", "t" + i)).toList()).await();
    take(4);
    TaskStore.start(otherNode(poolOptions()), storeOptions()).await();
    take(4);
    assertThat(query("SELECT seq FROM tidepool_task WHERE state = 'claimed'").size())
        .isBetween(8, 20);
  }

  @Test
  void claimingDoesNotHoldBackGrowth() throws Exception {
    start(poolOptions().setMaxWorkers(150));
    pool.register("sleep", task -> new CountDownLatch(1).await(20, MILLISECONDS));
    store.enqueue(Collections.nCopies(20_000, new NewTask("sleep", new JsonObject()))).await();
    assertThat(awaitStats(stats -> stats.getInteger("active") > 100).getInteger("queued"))
        .isLessThan(2_000);
  }

  @Test
  void aGracefulCloseHandsBackWhatWaitsAndRenewsWhatOutlastsItsLease() throws Exception {
    start(poolOptions().setMaxWorkers(1));
    store.enqueue(List.of(task("wait", "long"), task("note", "waiting"))).await();
    assertThat(ran.take()).isEqualTo("long");
    awaitStats(stats -> stats.getInteger("queued") == 1);
    String firstLease =
        String.valueOf(
            query("SELECT lease_until FROM tidepool_task WHERE id = 'long'").get(0).getLong(0));
    Future<Void> closed = pool.close();
    TaskStore other = TaskStore.start(otherNode(poolOptions()), storeOptions()).await();
    assertThat(ran.take()).isEqualTo("waiting");
    while (query(
            "SELECT seq FROM tidepool_task WHERE id = 'long' AND lease_until > 2000 + "
                + firstLease)
        .isEmpty()) {
      awaitStats(stats -> true);
    }
    gate.countDown();
    closed.await();
    assertThat(other.status("long").await().orElseThrow().state()).isEqualTo(State.SUCCEEDED);
    assertThat(ran).isEmpty();
  }

  @Test
  void aTaskCutShortByVertxClosingGoesBackWithoutLosingAnAttempt() throws Exception {
    ThreadPoolManager first = otherNode(poolOptions().setDrainTimeoutMs(1));
    TaskStore.start(first, new StoreOptions(url())).await().enqueue(task("wait", "a")).await();
    ran.take();
    Pool.of(first).vertx.close().await();
    sql = connect();
    assertThat(
            query(
                "SELECT seq FROM tidepool_task WHERE state = 'ready' AND attempts = 0 AND crashes = 0"))
        .hasSize(1);
  }

  @Test
  void aNodeThatLostATaskIsToldAndItsResultRefused() throws Exception {
    start();
    store.enqueue(task("wait", "a")).await();
    ran.take();
    query(
        "UPDATE tidepool_task SET claim = claim + 1, state = 'succeeded', outcome = '7', changed_at = 9000000000000");
    assertThat(ran.take()).isEqualTo("interrupted");
    assertThat(awaitEvent("lost").getString("id")).isEqualTo("a");
    assertThat(await("a", State.SUCCEEDED).result()).isEqualTo(7);
  }

  @Test
  void aTaskThatASilentNodeHoldsIsCounted() {
    start();
    store.enqueue(task("of-another-node", "held")).await();
    query("UPDATE tidepool_task SET state = 'claimed', lease_until = 9000000000000");
    JsonObject stats =
        awaitStats(
            seen -> seen.getJsonObject("stored", new JsonObject()).getInteger("claimed", 0) == 1);
    assertThat(stats.getJsonObject("stored").getInteger("waiting")).isZero();
  }

  @Test
  void aHotKeyIsNeitherClaimedNorInTheWay() throws Exception {
    start();
    store
        .enqueue(
            IntStream.range(0, 20_000)
                .mapToObj(
                    i ->
                        i < 19_900
                            ? task("wait", null, "key", "hot")
                            : task("note", null, "key", "k" + i))
                .toList())
        .await();
    take(101);
    assertThat(query("SELECT seq FROM tidepool_task WHERE state = 'blocked'")).hasSize(19_899);
  }

  @Test
  void finishedTasksArePrunedAndDeadOnesKept() {
    pool = node(vertx, poolOptions());
    store = TaskStore.start(pool, storeOptions().setRetentionMs(0)).await();
    store
        .enqueue(List.of(task("flaky", "dead", "key", "k"), task("note", "done", "key", "k")))
        .await();
    while (store.status("done").await().isPresent()) {
      awaitStats(stats -> true);
    }
    assertThat(store.dead(null).await()).hasSize(1);
  }

  @Test
  void nodesThatStartTogetherMakeOneSchemaAndANewerOneIsLeftAlone() {
    Future.all(
            IntStream.range(0, 4)
                .mapToObj(i -> TaskStore.start(otherNode(poolOptions()), storeOptions()))
                .toList())
        .await();
    sql = connect();
    assertThat(query("SELECT version FROM tidepool_schema")).hasSize(Schema.VERSION);
    query("INSERT INTO tidepool_schema VALUES (99)");
    assertThat(failureOf(TaskStore.start(node(vertx, poolOptions()), storeOptions())))
        .hasMessageContaining("version 99");
    assertThat(query("SELECT version FROM tidepool_schema")).hasSize(Schema.VERSION + 1);
    assertThat(ThreadPoolManager.find(vertx, "pool")).isEmpty();
  }

  static IntStream versions() {
    return IntStream.rangeClosed(1, Schema.VERSION);
  }

  @ParameterizedTest
  @MethodSource("versions")
  void aDatabaseOfEveryFormatOpensWhole(int version) throws Exception {
    database().restore(version);
    start();
    assertThat(take(4))
        .containsExactlyInAnyOrder("ready", "first", "second", "claimed")
        .containsSubsequence("first", "second");
    assertThat(await("ready", State.SUCCEEDED).result()).isEqualTo(JsonObject.of("text", "é"));
    assertThat(await("delayed", State.QUEUED).attempts()).isOne();
    assertThat(await("dead", State.FAILED).failure()).hasMessage("java.io.IOException: boom");
  }

  @Test
  void oldTasksOfLowPrioritiesGetTurnsAmongHigherOnes() throws Exception {
    start(poolOptions().setMaxWorkers(1).setLoadSize(2));
    pool.pause();
    query(
        "INSERT INTO tidepool_task (type, id, priority, created_at) VALUES ('note', 'lowest', -2, 1), ('note', 'low', -1, 1)");
    store.enqueue(Collections.nCopies(300, task("note", null))).await();
    pool.resume();
    assertThat(take(200))
        .contains("low", "lowest")
        .doesNotHaveDuplicates()
        .first()
        .asString()
        .startsWith("stored");
  }

  @Test
  void aHugeResultIsNotKeptAndHoldsUpNothing() {
    start();
    pool.register("huge", task -> "x".repeat(2 << 20));
    TaskStatus status = await(store.enqueue(task("huge", null)).await(), State.SUCCEEDED);
    assertThat(status.reason()).isEqualTo(PoolException.Reason.RESULT_GONE);
    assertThat(status.failure()).hasMessageContaining("over 1 MiB");
  }

  @Test
  void anyTextIsKeptInPayloadsAndResultsAndEveryErrorIsWritten() {
    start();
    pool.register(
        "throw",
        task -> {
          throw new IOException(task.payload().getString("text"));
        });
    for (String text : List.of("a\0b", "\ud83c»", "\udf0a", "€ 🌊".repeat(3_000), "\\u0041 '")) {
      JsonObject payload = JsonObject.of("text", text);
      assertThat(
              await(store.enqueue(new NewTask("note", payload)).await(), State.SUCCEEDED).result())
          .isEqualTo(payload);
      assertThat(
              await(store.enqueue(new NewTask("throw", payload)).await(), State.FAILED).failure())
          .hasMessageContaining("IOException");
    }
    assertThat(
            query("SELECT errors FROM tidepool_task WHERE type = 'throw' ORDER BY seq").stream()
                .limit(2)
                .map(row -> new JsonObject(row.getString(0)).getString("error")))
        .containsExactly("java.io.IOException: a\0b", "java.io.IOException: \ud83c»");
    assertThat(failureOf(store.enqueue(task("note", "a\ud83c")))).hasMessageContaining("surrogate");
    assertThat(failureOf(store.enqueue(new NewTask("note", JsonObject.of("\ud83c»", 1)))))
        .hasMessageContaining("surrogate");
    assertThat(store.status("a\ud83c").await()).isEmpty();
  }

  @Test
  void whatIsTooLargeIsRefusedAtTheEnqueueOrLeftForANodeWithRoom() throws Exception {
    start(poolOptions().setQueueBytes(100_000));
    NewTask fits = new NewTask("note", JsonObject.of("text", "x".repeat(40_000)));
    assertThat(
            reasonOf(store.enqueue(new NewTask("note", JsonObject.of("text", "x".repeat(60_000))))))
        .isEqualTo(PoolException.Reason.QUEUE_FULL);
    assertThat(failureOf(store.enqueue(Collections.nCopies(3, fits))))
        .hasMessageContaining("split it");
    query(
        "INSERT INTO tidepool_task (type, id, payload) VALUES ('note', 'huge', '{\"a\":\""
            + "x".repeat(200_000)
            + "\"}')");
    IntStream.range(0, 10).forEach(i -> store.enqueue(fits).await());
    assertThat(take(10)).doesNotContain("huge");
    assertThat(awaitEvent("unfit").getString("reason")).contains("queueBytes");
    TaskStore.start(otherNode(poolOptions()), storeOptions()).await();
    assertThat(await("huge", State.SUCCEEDED).attempts()).isOne();
  }

  @Test
  void tasksCommitWithTheUsersJdbcTransactionAndHaveTheirTypesDefaults() throws Exception {
    start();
    pool.register(
        "ordered",
        new TypeOptions().setDefaults(new TaskOptions().setKey("k").setPriority(7)),
        task -> ran.add(task.id()));
    try (Connection mine = transaction()) {
      store.enqueue(mine, List.of(task("ordered", "rolled back")));
      mine.rollback();
      List<String> ids =
          store.enqueue(
              mine, List.of(task("ordered", "a"), task("ordered", null), task("ordered", "a")));
      assertThatThrownBy(() -> store.enqueue(mine, List.of(task("note", "b"), task("note", "a"))))
          .hasMessageContaining("type ordered");
      // That commits, and begins no other transaction.
      mine.setAutoCommit(true);
      assertThat(take(2)).isEqualTo(ids.subList(0, 2));
    }
    assertThat(query("SELECT seq FROM tidepool_task")).hasSize(2);
    assertThat(query("SELECT seq FROM tidepool_task WHERE key = 'k' AND priority = 7")).hasSize(2);
  }

  @Test
  void aListIsStoredWholeOrNotAtAll() {
    start();
    store.enqueue(task("elsewhere", "taken")).await();
    for (int size : List.of(2, 5_000)) {
      List<NewTask> tasks = new ArrayList<>(Collections.nCopies(size, task("note", null)));
      tasks.add(task("note", "taken"));
      assertThat(reasonOf(store.enqueue(tasks))).isEqualTo(PoolException.Reason.INVALID);
    }
    store.enqueue(task("elsewhere", "first in its batch"));
    store.enqueue(task("elsewhere", "x"));
    assertThat(reasonOf(store.enqueue(List.of(task("note", "x"), task("note", "y")))))
        .isEqualTo(PoolException.Reason.INVALID);
    assertThat(query("SELECT seq FROM tidepool_task")).hasSize(3);
  }

  @Test
  void aResultThatThrowsAnErrorWhenItIsReadStillEndsItsTask() {
    start();
    pool.register(
        "lazy",
        task ->
            new AbstractList<String>() {
              @Override
              public String get(int index) {
                throw new NoClassDefFoundError("gone");
              }

              @Override
              public int size() {
                return 1;
              }
            });
    assertThat(await(store.enqueue(task("lazy", null)).await(), State.SUCCEEDED).failure())
        .hasMessageContaining("gone");
    assertThat(failureOf(store.enqueue(new NewTask("note", JsonObject.of("x".repeat(60_000), 1)))))
        .hasMessageContaining("not JSON");
  }

  @Test
  void sendersHearOfTasksThatEndOnAnotherNode() {
    start();
    pool.pause();
    List<JsonObject> payloads =
        IntStream.range(0, 300).mapToObj(i -> JsonObject.of("text", "x".repeat(i * 5))).toList();
    List<Future<JsonObject>> replies =
        payloads.stream()
            .map(
                payload ->
                    request(
                        "pool.submit",
                        JsonObject.of("type", "note", "durable", true, "payload", payload)))
            .toList();
    TaskStore.start(otherNode(poolOptions()), storeOptions()).await();
    assertThat(replies.stream().map(reply -> reply.await().getJsonObject("result")))
        .isEqualTo(payloads);
  }

  @Test
  void aDeadlineEndsATaskThatNoNodeClaimsAndFreesItsKey() throws Exception {
    start();
    query(
        "INSERT INTO tidepool_task (type, id, key, options) VALUES ('elsewhere', 'late', 'k', '{\"deadlineMs\": 30}'), ('note', 'next', 'k', NULL)");
    assertThat(ran.take()).isEqualTo("next");
    assertThat(store.dead(null).await())
        .singleElement()
        .matches(late -> late.reason() == PoolException.Reason.DEADLINE);
  }

  @Test
  void takingOverAnExpiredLeaseIsPublishedAndLogged() throws Exception {
    start();
    pool.pause();
    store.enqueue(task("note", "orphan")).await();
    query("UPDATE tidepool_task SET state = 'claimed', lease_until = 0 WHERE id = 'orphan'");
    assertThat(awaitEvent("expired").getInteger("tasks")).isOne();
    assertThat(logged.take()).contains("did not renew its leases");
    pool.resume();
    assertThat(ran.take()).isEqualTo("orphan");
  }

  @Test
  void noTaskIsClaimedWhileTheVerticleOfItsTypeIsAway() throws InterruptedException {
    start();
    String first = vertx.deployVerticle(mailer("old")).await();
    store.enqueue(task("mail", "a")).await();
    await("a", State.SUCCEEDED);
    vertx.undeploy(first).await();
    store.enqueue(List.of(task("mail", "b"), task("note", "c"))).await();
    await("c", State.SUCCEEDED);
    vertx.deployVerticle(mailer("new")).await();
    assertThat(await("b", State.SUCCEEDED).attempts()).isOne();
    assertThat(take(3)).containsExactly("old a", "c", "new b");
  }

  private Deployable mailer(String name) {
    return context ->
        Future.succeededFuture(pool.register("mail", task -> ran.add(name + " " + task.id())));
  }
}
