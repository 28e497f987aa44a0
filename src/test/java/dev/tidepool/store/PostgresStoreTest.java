package dev.tidepool.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskHandle;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus.State;
import dev.tidepool.bus.Replies;
import dev.tidepool.examples.Webhooks;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import io.vertx.sqlclient.SqlConnection;
import java.net.URI;
import java.sql.Connection;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class PostgresStoreTest extends StoreContract {
  @RegisterExtension final TestDatabase.OnPostgres postgres = new TestDatabase.OnPostgres();

  @Override
  TestDatabase database() {
    return postgres;
  }

  @Test
  void aCommitWakesAnIdleNodeWithoutItsTimer() throws Exception {
    start(poolOptions().setPollIntervalMs(3_600_000));
    for (String key : List.of("NULL", "'k'", "'k'")) {
      query("INSERT INTO tidepool_task (type, key) VALUES ('note', " + key + ")");
      assertThat(ran.take()).startsWith("stored-");
    }
  }

  @Test
  void transactionsThatCommitInTheOtherOrderNeverRunOneKeyTwice() throws Exception {
    start();
    SqlConnection slow = sql.getConnection().await();
    var transaction = slow.begin().await();
    store.enqueue(slow, List.of(task("note", "first enqueued", "key", "k"))).await();
    store.enqueue(task("wait", "first committed", "key", "k")).await();
    assertThat(ran.take()).isEqualTo("first committed");
    transaction.commit().await();
    store.enqueue(task("note", "witness", "key", "other")).await();
    assertThat(ran.take()).isEqualTo("witness");
    assertThat(await("first enqueued", State.QUEUED).attempts()).isZero();
    gate.countDown();
    assertThat(ran.take()).isEqualTo("first enqueued");
  }

  @Test
  void anEnqueueThatWaitsForAnUncommittedIdHoldsUpOnlyItsOwnKey() throws Exception {
    start();
    try (Connection mine = transaction()) {
      store.enqueue(mine, List.of(task("note", "held", "key", "k")));
      Future<String> resend = store.enqueue(task("note", "held", "key", "k"));
      store.enqueue(task("note", "behind", "key", "k"));
      Future.all(
              IntStream.range(0, 50)
                  .mapToObj(i -> store.enqueue(task("note", "other" + i)))
                  .toList())
          .await();
      assertThat(take(50)).allMatch(id -> id.startsWith("other"));
      assertThat(resend.isComplete()).isFalse();
      mine.rollback();
    }
    assertThat(take(2)).containsExactly("held", "behind");
  }

  @Test
  void nodesThatEnqueueTheSameIdsInOppositeOrdersAreAllAnswered() {
    start();
    TaskStore other = TaskStore.start(otherNode(poolOptions()), storeOptions()).await();
    List<Future<?>> answers = new ArrayList<>();
    for (int i = 0; i < 2_000; i++) {
      answers.add(store.enqueue(task("elsewhere", "t" + i)));
      answers.add(other.enqueue(task("elsewhere", "t" + (1_999 - i))));
    }
    Future.all(answers).await();
    assertThat(query("SELECT seq FROM tidepool_task")).hasSize(2_000);
  }

  @Test
  void aLockedRowLosesItsLeaseAndWaitsWithItsOutcomeWhileTheOthersGoOn() throws Exception {
    start();
    store.enqueue(List.of(task("wait", "locked"), task("wait", "free"))).await();
    take(2);
    try (Connection mine = transaction()) {
      mine.createStatement().execute("SELECT FROM tidepool_task WHERE id = 'locked' FOR UPDATE");
      assertThat(ran.take()).isEqualTo("interrupted");
      gate.countDown();
      assertThat(await("free", State.SUCCEEDED).attempts()).isOne();
      await(store.enqueue(task("note", "new")).await(), State.SUCCEEDED);
    }
    await("locked", State.SUCCEEDED);
    assertThat(ran).containsExactly("new", "locked");
  }

  @Test
  void aLockedTaskBehindAKeyHoldsUpOnlyThatKey() throws Exception {
    start();
    store
        .enqueue(
            List.of(
                task("wait", "a", "key", "k"),
                task("note", "b", "key", "k"),
                task("note", "c", "key", "k")))
        .await();
    ran.take();
    try (Connection mine = transaction()) {
      mine.createStatement().execute("SELECT FROM tidepool_task WHERE id = 'b' FOR UPDATE");
      gate.countDown();
      await("a", State.SUCCEEDED);
      store.enqueue(task("note", "other", "key", "j")).await();
      assertThat(ran.take()).isEqualTo("other");
    }
    assertThat(take(2)).containsExactly("b", "c");
  }

  @Test
  void anOutcomeThatTheDatabaseRefusesIsWrittenWithoutItsText() {
    start();
    query("ALTER TABLE tidepool_task ADD CHECK (outcome NOT LIKE '%secret%')");
    pool.pause();
    List<NewTask> tasks = new ArrayList<>(Collections.nCopies(99, task("note", null)));
    tasks.add(
        50, new NewTask("note", JsonObject.of("a", "secret"), new TaskOptions().setId("refused")));
    List<String> ids = store.enqueue(tasks).await();
    pool.resume();
    assertThat(
            ids.stream()
                .map(id -> await(id, State.SUCCEEDED))
                .filter(status -> status.failure() != null))
        .singleElement()
        .matches(
            status ->
                status.id().equals("refused")
                    && status.reason() == PoolException.Reason.RESULT_GONE);
    assertThat(ran).hasSize(100);
  }

  @Test
  void onALatin1DatabaseJsonKeepsEveryCharacterAndAnIdThatDoesNotFitIsRefusedAlone()
      throws Exception {
    postgres.create("ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0");
    anyTextIsKeptInPayloadsAndResultsAndEveryErrorIsWritten();
    List<Future<String>> ids =
        Stream.of("a", "é", "€", "b").map(id -> store.enqueue(task("note", id))).toList();
    assertThat(Stream.of(0, 1, 3).map(i -> ids.get(i).await())).containsExactly("a", "é", "b");
    assertThat(failureOf(ids.get(2)))
        .hasMessageContaining("LATIN1")
        .matches(failure -> Replies.code(failure) == 400);
    assertThat(store.status("€").await()).isEmpty();
  }

  @Test
  void aCancelStopsAQueryThatAnInterruptWouldNot() {
    start(poolOptions().setMaxWorkers(1));
    TaskHandle<Boolean> slow =
        pool.submit(
            () -> {
              try (Connection mine = transaction();
                  var statement = mine.createStatement()) {
                TaskContext.current().onCancel(statement::cancel);
                return statement.execute("SELECT pg_sleep(3600)");
              }
            });
    while (query("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'").isEmpty()) {
      awaitStats(stats -> true);
    }
    slow.cancel();
    pool.submit(() -> "the only worker is free").await();
    assertThat(query("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'")).isEmpty();
  }

  @Test
  void aByteThatIsNoTextStopsNoClaim() throws Exception {
    postgres.create("ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0");
    start();
    postgres.psql(
        "INSERT INTO tidepool_task (type, id, payload) VALUES ('note', 'odd', E'{\"a\":\"\\xe9\"}'), ('note', 'plain', '{}')");
    assertThat(take(2)).containsExactlyInAnyOrder("odd", "plain");
  }

  @Test
  void newKeysGoOnAfterStatisticsThatSawOnlyOne() throws Exception {
    start();
    postgres.psql(
        """
        ALTER TABLE tidepool_task SET (autovacuum_enabled = off);
        INSERT INTO tidepool_task (type, key) SELECT 'elsewhere', 'hot' FROM generate_series(1, 100000);
        ANALYZE;
        INSERT INTO tidepool_task (type, key) SELECT 'note', n FROM generate_series(1, 2000) n""");
    assertThat(take(2_000)).doesNotHaveDuplicates();
    assertThat(logged).isEmpty();
  }

  @Test
  void aMigrationGivesWayToALongTransactionAndKeepsATaskThatWasOvertaken() throws Exception {
    postgres.restore(1);
    postgres.psql(
        "SELECT tidepool_promote('pool'); UPDATE tidepool_task SET state = 'blocked' WHERE id = 'first';"
            + "DELETE FROM tidepool_key_note; UPDATE tidepool_task SET state = 'ready' WHERE id = 'second'");
    Future<TaskStore> starting;
    try (Connection dump = transaction()) {
      dump.createStatement().execute("SELECT count(*) FROM tidepool_task");
      starting = TaskStore.start(node(vertx, poolOptions()), storeOptions());
      while (postgres.psql("SELECT count(*) FROM pg_locks WHERE NOT granted").equals("0")) {
        assertThat(starting.isComplete()).isFalse();
      }
      postgres.psql("INSERT INTO tidepool_task (type, id, key) VALUES ('note', 'third', 'k')");
    }
    starting.await();
    assertThat(take(5)).containsSubsequence("second", "first", "third");
  }

  @Test
  void theWebhookExampleRetriesThenDiesAndIsRevived() {
    Queue<Integer> answers = new ArrayDeque<>(List.of(503, 410, 200));
    int port =
        vertx
            .createHttpServer()
            .requestHandler(request -> request.response().setStatusCode(answers.remove()).end())
            .listen(0, "127.0.0.1")
            .await()
            .actualPort();
    pool = node(vertx, poolOptions());
    Webhooks webhooks = new Webhooks(pool, URI.create("http://127.0.0.1:" + port));
    store = TaskStore.start(pool, storeOptions()).await();
    sql = connect();
    query("CREATE TABLE orders (customer text, item text)");
    String id = webhooks.placeOrder(sql, store, "ada", "tea").await();
    assertThat(await(id, State.FAILED))
        .matches(dead -> dead.attempts() == 2 && dead.failure().toString().contains("410"));
    store.retry(id).await();
    assertThat(await(id, State.SUCCEEDED).result()).isEqualTo(200);
  }
}
