package dev.tidepool.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.Retry;
import dev.tidepool.api.TaskAction;
import dev.tidepool.api.TaskDetails;
import dev.tidepool.api.TaskFilter;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.TaskStatus.State;
import dev.tidepool.api.Tasks;
import dev.tidepool.api.TypedTask;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What teams do to a store every week: deploy, roll back, restore and overrule. */
class RoutineTest {
  public record OldMail(String to) {}

  public record NewMail(String to, @Nullable String language) {}

  abstract static class OnAnyStore extends StoreFixture {
    private void awaitThat(BooleanSupplier condition) {
      while (!condition.getAsBoolean()) {
        awaitStats(stats -> true);
      }
    }

    private TaskDetails.Wait waitOf(String id) {
      return pool.tasks().find(id).await().orElseThrow().waiting();
    }

    private String enqueueNewMail(StoreOptions options) {
      pool =
          node(vertx, poolOptions())
              .register(
                  new TypedTask<>("mail", OldMail.class, String.class), (mail, task) -> "old");
      store = TaskStore.start(pool, options).await();
      sql = connect();
      query(
          "INSERT INTO tidepool_task (type, id, payload) VALUES ('mail', 'm', '{\"to\":\"ada\",\"language\":\"en\"}')");
      return "m";
    }

    @Test
    void aPayloadOfANewerReleaseWaitsForANodeOfThatReleaseAndSaysWhy() throws Exception {
      String id = enqueueNewMail(storeOptions());
      assertThat(awaitEvent("unfit").getString("reason")).contains("payload.language is unknown");
      awaitThat(() -> String.valueOf(waitOf(id)).matches(".*UNFIT.*language.*"));
      awaitThat(
          () ->
              pool.stats().stored().types().getOrDefault("mail", PoolStats.Backlog.NONE).unfit()
                  == 1);
      TaskStore.start(
              otherNode(poolOptions())
                  .register(
                      new TypedTask<>("mail", NewMail.class, String.class),
                      (mail, task) -> mail.language()),
              storeOptions())
          .await();
      assertThat(await(id, State.SUCCEEDED))
          .extracting(TaskStatus::result, TaskStatus::attempts)
          .containsExactly("en", 1);
    }

    private void awaitUpkeepsWithAnUnfitTask() {
      awaitThat(
          () ->
              pool.stats().stored().types().getOrDefault("mail", PoolStats.Backlog.NONE).unfit()
                  == 1);
      for (int upkeeps = 0; upkeeps < 3; upkeeps++) {
        long countedAt = pool.stats().stored().countedAt();
        awaitThat(() -> pool.stats().stored().countedAt() > countedAt);
      }
    }

    @Test
    void noTaskDiesAsUnfitWhileANodeOfAnOlderFormatRunsItsType() {
      start();
      query(
          "INSERT INTO tidepool_type (pool, type, seen_at) VALUES ('pool', 'mail', "
              + System.currentTimeMillis()
              + ")");
      pool.close().await();
      String id = enqueueNewMail(storeOptions().setUnfitMs(1));
      awaitUpkeepsWithAnUnfitTask();
      assertThat(store.status(id).await().orElseThrow().state()).isEqualTo(State.QUEUED);
    }

    private ThreadPoolManager newRelease() {
      return otherNode(poolOptions())
          .register(
              new TypedTask<>("mail", NewMail.class, String.class),
              (mail, task) -> mail.language());
    }

    @Test
    void aTaskOutlastsUnfitMsWhileANodeThatHasNotRefusedItIsAliveAndIsRefusedOnlyOnce() {
      ThreadPoolManager busy = newRelease();
      TaskStore.start(busy, storeOptions().setLeaseMs(60_000)).await();
      busy.pause();
      String id = enqueueNewMail(storeOptions().setUnfitMs(1));
      awaitUpkeepsWithAnUnfitTask();
      assertThat(query("SELECT claim FROM tidepool_task").get(0).getLong(0)).isEqualTo(2);
      busy.resume();
      assertThat(await(id, State.SUCCEEDED).result()).isEqualTo("en");
    }

    @Test
    void aFiringThatNoNodeReadsGivesWayToTheNext() {
      String id = enqueueNewMail(storeOptions());
      awaitThat(() -> String.valueOf(waitOf(id)).contains("UNFIT"));
      store
          .schedule(
              "mail",
              Schedule.every(Duration.ofHours(1)),
              new NewTask("mail", JsonObject.of("to", "ada")))
          .await();
      query(
          "UPDATE tidepool_schedule SET last_task = (SELECT seq FROM tidepool_task), next_at = 1");
      assertThat(await(id, State.FAILED).failure())
          .hasMessageContainingAll("fired again", "payload.language");
      await("mail@1970-01-01T00:00:00.001Z", State.SUCCEEDED);
    }

    @Test
    void thousandsOfSchedulesThatAreDueTogetherFireOnceEach() throws Exception {
      start();
      for (int hundred = 0; hundred < 12; hundred++) {
        Future.all(
                IntStream.range(100 * hundred, 100 * hundred + 100)
                    .mapToObj(
                        i ->
                            store.schedule(
                                "s" + i,
                                Schedule.every(Duration.ofDays(1)),
                                new NewTask("note", new JsonObject())))
                    .toList())
            .await();
      }
      query("UPDATE tidepool_schedule SET next_at = next_at - 86400000");
      assertThat(take(1_200)).doesNotHaveDuplicates();
      assertThat(store.schedules().await()).allMatch(schedule -> schedule.skipped() == 0);
    }

    @Test
    void aPayloadThatNoNodeReadsEndsWithItsCause() {
      assertThat(await(enqueueNewMail(storeOptions().setUnfitMs(1)), State.FAILED).failure())
          .hasMessageContainingAll("unfitMs", "payload.language");
    }

    @Test
    void aClaimedTaskThatHasNotStartedIsListedAsWaitingWithItsReason() throws Exception {
      start(poolOptions().setMaxWorkers(1));
      store.enqueue(List.of(task("wait", "first"), task("wait", "second"))).await();
      ran.take();
      awaitThat(
          () ->
              pool.stats().queued() == 1
                  && waitOf("second") != null
                  && store.status("second").await().orElseThrow().state() == State.QUEUED
                  && query("SELECT 1 FROM tidepool_task WHERE waits IS NOT NULL").size() == 1);
      assertThat(request("pool.status", JsonObject.of("id", "second")).await().getString("state"))
          .isEqualTo("queued");
      assertThat(waitOf("second").text()).contains("wait finds the only worker busy");
      assertThat(pool.tasks().count(new TaskFilter()).await())
          .containsEntry(State.QUEUED, 1L)
          .containsEntry(State.RUNNING, 1L);
    }

    @Test
    void aClosedPoolLeavesNoConsumerOnTheBus() {
      start();
      pool.close().await();
      assertThat(failureOf(request("pool.control", JsonObject.of("action", "stats"))))
          .hasMessageContaining("No handlers");
    }

    @Test
    void anOperatorsBoundsAndRelearningReachEveryNodeAndOutliveARestart() {
      start();
      ThreadPoolManager other = otherNode(poolOptions());
      TaskStore.start(other, storeOptions()).await();
      other.submit(
          "note",
          () -> {
            throw Retry.throttled(Duration.ofDays(1), new IOException("429"));
          });
      awaitThat(() -> other.stats().types().get("note").throttledUntil() != null);
      pool.limit("note", 2, 3).compose(set -> pool.relearn("note")).await();
      awaitThat(
          () ->
              other.stats().types().get("note").throttledUntil() == null
                  && other.stats().types().get("note").limit() == 3);
      pool.close().await();
      start();
      assertThat(pool.stats().types().get("note").conclusion()).endsWith("set its limit to 2 to 3");
    }

    @Test
    void deadTasksAreDeletedAfterTheirRetentionButNeverUnannounced() throws Exception {
      database().restore(2);
      pool = node(vertx, poolOptions());
      store = TaskStore.start(pool, storeOptions().setDeadRetentionMs(5_000)).await();
      assertThat(awaitEvent("doomed").getInteger("tasks")).isOne();
      awaitThat(() -> store.status("dead").await().isEmpty());
    }

    @ParameterizedTest
    @CsvSource(
        delimiter = '|',
        textBlock =
"""
server returned 404 | server returned 503 | 2
HTTP/1.1 404 | HTTP/1.1 503 | 2
ORA-00001 | ORA-00060 | 2
exit 1 | exit 137 | 2
failed with 0x80070005 | failed with 0x8007000e | 2
SQL error 23505 | SQL error 23P01 | 2
cannot reach 10.0.0.1:5432 | cannot reach 10.0.0.2:6379 | 2
LONG is denied | LONG is full | 2
timed out after 1003 ms | timed out after 30000 ms | 1
Key (id)=(17) exists | Key (id)=(9) exists | 1
late at 2027-01-04T10:00:01.5Z | late at 2027-01-05T11:30:02.25Z | 1
no 123e4567-e89b-12d3-a456-426614174000 | no 00000000-0000-4000-8000-00000000000a | 1
""")
    void errorsAreOneGroupOnlyIfTheyClearlyAreOfOneKind(String one, String other, int groups) {
      start();
      for (String error : List.of(one, other)) {
        query(
            "INSERT INTO tidepool_task (type, state, outcome, changed_at) VALUES ('note', 'dead', '%s', 9000000000000)"
                .formatted(error.replace("LONG", "x".repeat(1_000))));
      }
      assertThat(pool.tasks().errors(new TaskFilter()).await())
          .hasSize(groups)
          .allMatch(
              group ->
                  pool.tasks()
                          .count(new TaskFilter().setGroup(group.id()))
                          .await()
                          .get(State.FAILED)
                      == group.count());
    }

    @Test
    void aGroupOfErrorsIsSelectedByItsIdAndOnlyIdsAndNumbersAreMasked() {
      start();
      List<String> errors =
          List.of(
              "timeout",
              "timeout",
              "read timeout",
              "HTTP 404 for order 17",
              "HTTP 404 for order 9",
              "HTTP 503 for order 17",
              "no trace 9f3ab07c1e",
              "no trace ffe0aa91b2");
      errors.forEach(
          error ->
              query(
                  "INSERT INTO tidepool_task (type, state, outcome, changed_at) VALUES ('note', 'dead', '"
                      + error
                      + "', 9000000000000)"));
      List<Tasks.ErrorGroup> groups = pool.tasks().errors(new TaskFilter()).await();
      assertThat(groups)
          .extracting(group -> group.count() + " " + group.error())
          .containsExactlyInAnyOrder(
              "2 timeout",
              "1 read timeout",
              "2 HTTP 404 for order *",
              "1 HTTP 503 for order *",
              "2 no trace *");
      assertThat(pool.tasks().errors(new TaskFilter(), 4).await()).isEqualTo(groups.subList(4, 5));
      for (Tasks.ErrorGroup group : groups) {
        assertThat(
                pool.tasks()
                    .prepare(TaskAction.DISCARD, new TaskFilter().setGroup(group.id()))
                    .compose(all -> all.confirm().get())
                    .await())
            .isEqualTo(group.count());
      }
    }
  }

  @Nested
  class OnSqlite extends OnAnyStore {
    @RegisterExtension final TestDatabase.OnSqlite sqlite = new TestDatabase.OnSqlite();

    @Override
    TestDatabase database() {
      return sqlite;
    }

    @Test
    void aStoreInMemoryWorks() {
      pool = node(vertx, poolOptions());
      store = TaskStore.start(pool, new StoreOptions("sqlite::memory:")).await();
      assertThat(
              await(store.enqueue(task("note", "a", "key", "k")).await(), State.SUCCEEDED)
                  .attempts())
          .isOne();
    }
  }

  @Nested
  class OnPostgres extends OnAnyStore {
    @RegisterExtension final TestDatabase.OnPostgres postgres = new TestDatabase.OnPostgres();

    @Override
    TestDatabase database() {
      return postgres;
    }

    @Test
    void theTasksRowsAloneAreEnoughAsLogicalReplicationLeavesThem() throws Exception {
      start();
      pool.close().await();
      postgres.psql(
          "INSERT INTO tidepool_task (type, id, key) VALUES ('note', 'a', 'k'), ('note', 'b', 'k'); TRUNCATE tidepool_key_note; ALTER TABLE tidepool_task ALTER seq RESTART;");
      start();
      store.enqueue(task("note", "c", "key", "k")).await();
      assertThat(take(3)).containsExactly("a", "b", "c");
    }

    @Test
    void anEnqueueFindsTheStoreWhateverTheSearchPathAndRefusesAnotherDatabase() throws Exception {
      postgres.psql("CREATE SCHEMA \"my queue\"");
      start();
      pool.close().await();
      pool = node(vertx, poolOptions());
      store =
          TaskStore.start(pool, new StoreOptions(url() + "?currentSchema=%22my%20queue%22"))
              .await();
      try (Connection own = transaction()) {
        store.enqueue(own, List.of(task("note", "own"), task("note", "own")));
        own.commit();
      }
      assertThat(ran.take()).isEqualTo("own");
      pool.close().await();
      start();
      postgres.create("");
      TaskStore.start(otherNode(poolOptions()), storeOptions()).await();
      try (Connection elsewhere = transaction()) {
        assertThatThrownBy(() -> store.enqueue(elsewhere, List.of(task("note", "astray"))))
            .hasMessageContaining("is to the database " + postgres.name);
      }
    }

    @Test
    void serializableTransactionsWithDistinctIdsDoNotConflict() throws Exception {
      start();
      try (Connection one = transaction();
          Connection other = transaction()) {
        for (Connection own : List.of(one, other)) {
          own.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
        }
        for (int round = 0; round < 2; round++) {
          store.enqueue(one, List.of(task("note", "a" + round), task("note", "b" + round)));
          store.enqueue(other, List.of(task("note", "c" + round)));
        }
        one.commit();
        other.commit();
      }
      assertThat(take(6)).doesNotHaveDuplicates();
    }
  }
}
