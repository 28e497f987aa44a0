package dev.tidepool.store;

import static dev.tidepool.api.TaskStatus.State.CANCELLED;
import static dev.tidepool.api.TaskStatus.State.FAILED;
import static dev.tidepool.api.TaskStatus.State.QUEUED;
import static dev.tidepool.api.TaskStatus.State.RUNNING;
import static dev.tidepool.api.TaskStatus.State.SUCCEEDED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.Progress;
import dev.tidepool.api.TaskAction;
import dev.tidepool.api.TaskDetails;
import dev.tidepool.api.TaskDetails.Cause;
import dev.tidepool.api.TaskFilter;
import dev.tidepool.api.TaskHandle;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.Tasks;
import dev.tidepool.api.TypeOptions;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Finding, understanding and repairing tasks, wherever they are. */
class OperatorTest {
  abstract static class Anywhere extends StoreFixture {
    Tasks tasks;

    @BeforeEach
    void startPool() {
      start(poolOptions().setMaxWorkers(2));
      pool.register(
          "order",
          task -> {
            ran.add(task.id());
            if (gate.getCount() > 0) {
              throw new IOException(
                  task.payload().getString("error"), new IllegalStateException("the cause"));
            }
            return 1;
          });
      tasks = pool.tasks();
    }

    Future<JsonObject> send(String type, String id, Object... fields) {
      JsonObject message = JsonObject.of("type", type, "id", id, "reply", "accepted");
      IntStream.range(0, fields.length / 2)
          .forEach(i -> message.put((String) fields[2 * i], fields[2 * i + 1]));
      return request("pool.submit", message);
    }

    TaskDetails find(String id, Predicate<TaskDetails> wanted) {
      while (true) {
        Optional<TaskDetails> found = tasks.find(id).await().filter(wanted);
        if (found.isPresent()) {
          return found.orElseThrow();
        }
        awaitStats(stats -> true);
      }
    }

    TaskDetails.Wait waits(String id, Cause cause) {
      return find(id, task -> task.waiting() != null && task.waiting().cause() == cause).waiting();
    }

    List<String> ids(TaskFilter filter) {
      List<String> ids = new ArrayList<>();
      String next = null;
      do {
        Tasks.Page page = tasks.list(filter, next).await();
        page.tasks().forEach(task -> ids.add(task.id()));
        next = page.next();
      } while (next != null);
      return ids;
    }

    @Test
    void aLongErrorIsMarkedAsCutAndFoundAsAListShowsIt() {
      String error = "Ошибка: no order\n   Detail: " + "x".repeat(5_000);
      send("order", "long", "payload", JsonObject.of("error", error)).await();
      find("long", task -> task.state() == FAILED);
      String listed = tasks.list(new TaskFilter(), null).await().tasks().get(0).error();
      assertThat(listed).endsWith("x...");
      for (String typed : List.of(listed, "Ошибка", "no order detail:")) {
        assertThat(ids(new TaskFilter().setError(typed))).as(typed).containsExactly("long");
      }
      assertThat(ids(new TaskFilter().setError("no order x"))).isEmpty();
    }

    void fail(int count) {
      IntStream.range(0, count)
          .mapToObj(
              i ->
                  send(
                      "order",
                      "o" + i,
                      "reply",
                      "result",
                      "payload",
                      JsonObject.of(
                          "error", i % 3 == 0 ? "100%_ full" : "Order " + i + " is gone")))
          .toList()
          .forEach(reply -> assertThat(failureOf(reply)).isNotNull());
    }

    @Test
    void allIsShownOfATaskAndNoneOfItsPayloadIsPublishedOrLogged() throws Exception {
      JsonObject payload = JsonObject.of("error", "boom", "card", "s3cret");
      send(
              "order",
              "a",
              "payload",
              payload,
              "key",
              "k",
              "priority",
              3,
              "maxAttempts",
              2,
              "backoffMs",
              1)
          .await();
      TaskDetails task = find("a", found -> found.state() == FAILED);
      assertThat(
              List.of(
                  task.payload(),
                  task.key(),
                  task.node(),
                  task.attempts(),
                  task.durable(),
                  task.error()))
          .containsExactly(
              payload,
              "k",
              pool.stats().node(),
              2,
              database() != null,
              "java.io.IOException: boom");
      assertThat(task.options().getInteger("priority")).isEqualTo(3);
      assertThat(task.endedAt()).isAfterOrEqualTo(task.createdAt());
      assertThat(task.errors()).extracting(TaskDetails.AttemptError::attempt).containsExactly(1, 2);
      assertThat(task.errors())
          .allMatch(error -> error.thrown().stack().get(0).contains("OperatorTest"))
          .allMatch(
              error ->
                  error.causes().get(0).error().endsWith("the cause")
                      && !error.causes().get(0).stack().isEmpty());
      assertThat(awaitEvent("task failed").encode()).contains("the cause").doesNotContain("s3cret");
      assertThat(logged.take())
          .contains("task failed", "id=\"a\"", "the cause")
          .doesNotContain("s3cret");
      assertThat(failureOf(send("order", "b", "payload", "s3cret")).getMessage())
          .doesNotContain("s3cret");
      assertThat(request("pool.control", JsonObject.of("action", "list")).await().encode())
          .doesNotContain("s3cret");
      assertThat(tasks.find("nobody").await()).isEmpty();
    }

    @Test
    void aWaitingTaskSaysWhy() throws Exception {
      pool.register(
          "one",
          new TypeOptions().setMaxConcurrency(1),
          task -> ran.add(task.id()) && gate.await(1, TimeUnit.HOURS));
      send("one", "holder", "key", "k").await();
      ran.take();
      send("note", "behind", "key", "k").await();
      IntStream.range(0, 6).forEach(i -> send("one", "limited" + i).await());
      send("note", "later", "delayMs", 3_600_000).await();
      send("order", "again", "maxAttempts", 2, "backoffMs", 3_600_000).await();
      pool.pause("flaky").await();
      send("flaky", "paused").await();
      assertThat(waits("behind", Cause.KEY).holder()).isEqualTo("holder");
      find(
          "limited5",
          task ->
              task.waiting().cause() == Cause.LIMIT
                  && task.waiting().text().contains("turn: one "));
      assertThat(waits("later", Cause.DELAY).dueAt()).isAfter(Instant.now().plusSeconds(3_000));
      assertThat(waits("again", Cause.BACKOFF).dueAt()).isAfter(Instant.now().plusSeconds(1_000));
      // An error is described outside the pool's lock, and so just after the backoff shows.
      assertThat(find("again", task -> task.error() != null).error()).contains("IOException");
      assertThat(waits("paused", Cause.PAUSED).text()).isEqualTo("its type is paused");

      assertThat(tasks.apply(TaskAction.RUN_NOW, "holder").await()).isFalse();
      assertThat(tasks.apply(TaskAction.RUN_NOW, "later").await()).isTrue();
      find("later", task -> task.state() == SUCCEEDED);
      assertThat(
              tasks.prepare(TaskAction.RUN_NOW, new TaskFilter()).await().confirm().get().await())
          .isOne();
      find("again", task -> task.state() == FAILED);
    }

    @Test
    void listsAreFilteredPagedAndCounted() {
      fail(120);
      send("note", "keyed", "key", "k", "reply", "result").await();
      send("note", "later", "delayMs", 3_600_000, "durable", false).await();
      assertThat(ids(new TaskFilter()))
          .hasSize(122)
          .doesNotHaveDuplicates()
          .contains("later", "keyed")
          .endsWith("o1", "o0");
      assertThat(tasks.count(new TaskFilter()).await())
          .isEqualTo(Map.of(QUEUED, 1L, RUNNING, 0L, SUCCEEDED, 1L, FAILED, 120L, CANCELLED, 0L));
      assertThat(ids(new TaskFilter().setKey("k"))).containsExactly("keyed");
      assertThat(ids(new TaskFilter().setType("note").setState(QUEUED))).containsExactly("later");
      assertThat(ids(new TaskFilter().setError("order 1*9 IS gone")))
          .containsExactly("o119", "o109", "o19");
      assertThat(ids(new TaskFilter().setError("%_"))).hasSize(40);
      assertThat(ids(new TaskFilter().setError("' OR 1=1 --\0").setKey("\ud83c"))).isEmpty();
      Instant soon = Instant.now().plusSeconds(60);
      assertThat(ids(new TaskFilter().setSince(soon))).isEmpty();
      assertThat(ids(new TaskFilter().setSince(soon.minusSeconds(600)).setUntil(soon)))
          .hasSize(122);
      assertThat(failureOf(tasks.list(new TaskFilter(), "made up")))
          .hasMessageContaining("page must be");
    }

    @Test
    void aBulkActionCountsFirstAndSparesWhatCameLater() {
      Future.all(
              IntStream.range(0, 1_500)
                  .mapToObj(i -> send("note", "n" + i, "delayMs", 3_600_000))
                  .toList())
          .await();
      send("flaky", "other", "delayMs", 3_600_000).await();
      Tasks.BulkAction bulk =
          tasks.prepare(TaskAction.CANCEL, new TaskFilter().setType("note")).await();
      assertThat(bulk.count()).isEqualTo(1_500);
      send("note", "late", "delayMs", 3_600_000).await();
      assertThat(tasks.count(new TaskFilter()).await()).containsEntry(CANCELLED, 0L);
      assertThat(bulk.confirm().get().await()).isEqualTo(1_500);
      assertThat(ids(new TaskFilter().setState(QUEUED))).containsExactly("late", "other");
      assertThat(
              List.of(
                  tasks.apply(TaskAction.CANCEL, "late").await(),
                  tasks.apply(TaskAction.CANCEL, "late").await()))
          .containsExactly(true, false);
    }

    /** Between the count and its confirmation, tasks start, die, end and are retried at random. */
    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3, 4, 5})
    void aBulkActionChangesExactlyTheCountedTasksThatAreStillAsTheyWere(int seed) {
      SplittableRandom random = new SplittableRandom(seed);
      boolean isOfDead = database() != null && seed % 2 == 0;
      Map<String, TaskStatus.State> states = new HashMap<>();
      Set<String> counted = new HashSet<>();
      Tasks.BulkAction bulk = null;
      for (int step = 0; step < 80; step++) {
        if (step == 50) {
          bulk =
              tasks
                  .prepare(isOfDead ? TaskAction.DISCARD : TaskAction.CANCEL, new TaskFilter())
                  .await();
          states.keySet().stream()
              .filter(id -> states.get(id) == (isOfDead ? FAILED : QUEUED))
              .forEach(counted::add);
          assertThat(bulk.count()).isEqualTo(counted.size());
        }
        String id = "t" + random.nextInt(30);
        if (!states.containsKey(id)) {
          send("order", id, "delayMs", 3_600_000).await();
          states.put(id, QUEUED);
        } else if (tasks
            .apply(
                states.get(id) == QUEUED || database() == null
                    ? TaskAction.RUN_NOW
                    : TaskAction.RETRY,
                id)
            .await()) {
          find(id, task -> task.state() == FAILED);
          states.put(id, FAILED);
          counted.remove(id);
        }
      }
      assertThat(bulk.confirm().get().await()).isEqualTo(counted.size()).isPositive();
      assertThat(ids(new TaskFilter().setState(CANCELLED))).hasSameElementsAs(counted);
    }

    @Test
    void aBulkCancelSparesATaskThatHasStartedSinceItWasCounted() throws Exception {
      send("wait", "starts", "delayMs", 3_600_000).await();
      send("wait", "stays", "delayMs", 3_600_000).await();
      Tasks.BulkAction bulk = tasks.prepare(TaskAction.CANCEL, new TaskFilter()).await();
      tasks.apply(TaskAction.RUN_NOW, "starts").await();
      ran.take();
      assertThat(bulk.confirm().get().await()).isOne();
      assertThat(ids(new TaskFilter().setState(CANCELLED))).containsExactly("stays");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCancelledIdCanBeUsedAgainAndAResendIsToldThatItHasJoined(boolean wasRunning)
        throws Exception {
      Future<JsonObject> first =
          send("wait", "a", "reply", "result", "delayMs", wasRunning ? 0 : 3_600_000);
      find("a", task -> task.state() == (wasRunning ? RUNNING : QUEUED));
      assertThat(send("wait", "a").await().getBoolean("joined")).isTrue();
      assertThat(tasks.apply(TaskAction.CANCEL, "a").await()).isTrue();

      assertThat(
              send("note", "a", "payload", JsonObject.of("version", 2))
                  .await()
                  .containsKey("joined"))
          .isFalse();
      assertThat(find("a", task -> task.state() == SUCCEEDED).result())
          .isEqualTo(JsonObject.of("version", 2));
      assertThat(failureOf(first)).hasMessageContaining("cancelled");
    }

    @Test
    void aPausedTypeWaitsWhileOthersRun() throws Exception {
      pool.pause("note").await();
      send("note", "a").await();
      send("flaky", "b", "payload", JsonObject.of("failures", 0)).await();
      assertThat(ran.take()).isEqualTo("b1");
      assertThat(pool.stats().types().get("note").paused()).isTrue();
      assertThat(reasonOf(pool.pause("nota"))).isEqualTo(PoolException.Reason.UNKNOWN_TYPE);
      request("pool.control", JsonObject.of("action", "resume", "type", "note")).await();
      assertThat(ran.take()).isEqualTo("a");
    }

    @Test
    void progressIsShownWhileATaskRuns() {
      pool.register(
          "long",
          task -> {
            task.progress(3, 10);
            return gate.await(1, TimeUnit.HOURS);
          });
      send("long", "a").await();
      assertThat(find("a", task -> task.progress() != null).progress())
          .isEqualTo(new Progress(3, 10));
      assertThat(
              request("pool.status", JsonObject.of("id", "a"))
                  .await()
                  .getJsonObject("progress")
                  .getInteger("done"))
          .isEqualTo(3);
      assertThat(pool.running().get(0).progress().total()).isEqualTo(10);
    }
  }

  abstract static class InAStore extends Anywhere {
    @Test
    void aDiscardedTaskSaysSoAndKeepsItsError() {
      send("order", "lost", "payload", JsonObject.of("error", "no stock")).await();
      find("lost", task -> task.state() == FAILED);
      request("pool.control", JsonObject.of("action", "discard", "id", "lost")).await();
      assertThat(find("lost", task -> task.state() == CANCELLED).error())
          .isEqualTo("the task was discarded after it had failed: java.io.IOException: no stock");
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void aStuckTaskSaysSoAndKeepsItsFiguresWhenCancelled(int attempt) throws InterruptedException {
      pool.register(
          "deaf",
          task -> {
            if (task.attempt() < attempt) {
              throw new IOException("not yet");
            }
            ran.add(task.id());
            waitForGateIgnoringInterrupts();
            return null;
          });
      send("deaf", "deaf", "maxAttempts", attempt, "backoffMs", 1).await();
      ran.take();
      TaskDetails before = find("deaf", task -> task.state() == RUNNING);
      assertThat(before.stuck()).isFalse();
      query(
          "UPDATE tidepool_task SET created_at = created_at - 90000, changed_at = changed_at - 90000");
      assertThat(find("deaf", TaskDetails::stuck).node()).isEqualTo(pool.stats().node());
      request("pool.cancel", JsonObject.of("id", "deaf")).await();
      TaskDetails after = find("deaf", task -> task.state() == CANCELLED);
      assertThat(after.attempts()).isEqualTo(attempt);
      assertThat(after.waitMs()).isEqualTo(before.waitMs());
      assertThat(after.runMs()).isBetween(90_000L, 180_000L);
      assertThat(after.stuck()).isTrue();
    }

    @Test
    void theTimeThatAClaimedTaskWaitedIsNoRunTime() throws InterruptedException {
      send("wait", "late").await();
      ran.take();
      // As its row stands when it starts after a long wait, until the next renewal.
      query(
          """
          UPDATE tidepool_task SET created_at = created_at - 90000, changed_at = changed_at - 90000,
            waits = '{"cause":"limit","text":"it waits for its turn"}'
          """);
      TaskDetails started = find("late", task -> task.state() == RUNNING);
      assertThat(started.waitMs()).isGreaterThanOrEqualTo(90_000);
      assertThat(started.runMs()).isLessThan(90_000);
      assertThat(started.stuck()).isFalse();
    }

    @Test
    void deadTasksAreGroupedAndRetriedOrDiscardedTogether() {
      fail(120);
      String cause = "; caused by java.lang.IllegalStateException: the cause";
      List<Tasks.ErrorGroup> groups = tasks.errors(new TaskFilter()).await();
      assertThat(groups)
          .extracting(Tasks.ErrorGroup::error, Tasks.ErrorGroup::count)
          .containsExactly(
              tuple("java.io.IOException: Order * is gone" + cause, 80L),
              tuple("java.io.IOException: 100%_ full" + cause, 40L));
      gate.countDown();
      assertThat(
              tasks
                  .prepare(TaskAction.RETRY, new TaskFilter().setError(groups.get(0).error()))
                  .await()
                  .confirm()
                  .get()
                  .await())
          .isEqualTo(80);
      assertThat(find("o1", task -> task.state() == SUCCEEDED).errors()).hasSize(1);
      assertThat(tasks.apply(TaskAction.DISCARD, "o1").await()).isFalse();
      assertThat(
              tasks.prepare(TaskAction.DISCARD, new TaskFilter()).await().confirm().get().await())
          .isEqualTo(40);
      assertThat(tasks.errors(new TaskFilter()).await()).isEmpty();
    }

    @Test
    void everyWayOfEnqueueingTellsANewTaskFromAKnownOneAndTakesACancelledId() throws Exception {
      NewTask later = task("note", "a", "delayMs", 3_600_000);
      assertThat(store.put(List.of(later, later, task("note", null))).await())
          .extracting(Enqueued::joined)
          .containsExactly(false, true, false);
      assertThat(store.put(later).await()).isEqualTo(new Enqueued("a", true));
      store.cancel("a").await();
      try (Connection own = transaction()) {
        assertThat(store.put(own, List.of(later, later)))
            .extracting(Enqueued::joined)
            .containsExactly(false, true);
        own.commit();
      }
      store.cancel("a").await();
      query("INSERT INTO tidepool_task (type, id) VALUES ('note', 'a') ON CONFLICT DO NOTHING");
      await("a", SUCCEEDED);
      assertThat(tasks.count(new TaskFilter()).await()).containsEntry(CANCELLED, 2L);
      store.enqueue(task("wait", "b", "delayMs", 3_600_000)).compose(store::cancel).await();
      assertThat(store.put(List.of(task("note", "b"), task("note", "c"))).await())
          .noneMatch(Enqueued::joined);
    }

    @Test
    void errorsAndAPauseHoldOnOtherNodesAndAcrossARestart() throws Exception {
      fail(1);
      ran.take();
      ThreadPoolManager other = otherNode(poolOptions());
      TaskStore.start(other, storeOptions()).await();
      other.pause("note").await();
      awaitStats(stats -> stats.getJsonObject("types").getJsonObject("note").getBoolean("paused"));
      send("note", "a").await();
      pool.close().await();
      startPool();
      assertThat(find("o0", task -> true).errors().get(0).causes()).hasSize(1);
      waits("a", Cause.PAUSED);
      assertThat(ran).isEmpty();
      other.resume("note").await();
      assertThat(ran.take()).isEqualTo("a");
    }

    @Test
    void theStatsTellOfAnOldBacklogAndOfATypeThatNoNodeHas() {
      pool.pause("note").await();
      long hourAgo = System.currentTimeMillis() - 3_600_000;
      query(
          "INSERT INTO tidepool_task (id, type, created_at, run_at) VALUES ('a', 'note', %1$d, 0), ('b', 'note', 1, 9000000000000), ('c', 'gone', %1$d, 0)"
              .formatted(hourAgo));
      waits("c", Cause.UNREGISTERED);
      awaitStats(stats -> stats.getJsonObject("stored").getInteger("waiting") == 3);
      PoolStats stats = pool.stats();
      assertThat(List.of(stats.oldestWaitMs(), stats.types().get("note").oldestWaitMs()))
          .allMatch(ms -> ms > 3_590_000 && ms < 3_700_000);
      assertThat(stats.stored().types().get("note"))
          .matches(
              note -> note.due() == 1 && note.notDue() == 1 && note.paused() && note.registered());
      assertThat(stats.stored().types().get("gone").registered()).isFalse();
    }
  }

  @Nested
  class InMemory extends Anywhere {
    @Override
    TestDatabase database() {
      return null;
    }

    @Test
    void aTaskWithoutAnIdOrAJsonResultCanBeFoundToo() {
      pool.pause();
      TaskHandle<Object> handle = pool.submit("db", Object::new);
      String id = ids(new TaskFilter().setType("db")).get(0);
      assertThat(waits(id, Cause.PAUSED).text()).contains("the pool is paused");
      pool.resume();
      handle.await();
      assertThat(find(id, task -> task.state() == SUCCEEDED).result())
          .isEqualTo("(not JSON: a java.lang.Object)");
    }
  }

  @Nested
  class InSqlite extends InAStore {
    @Test
    void aSearchIgnoresCaseInAnyAlphabet() {
      send("order", "ru", "payload", JsonObject.of("error", "Ошибка")).await();
      find("ru", task -> task.state() == FAILED);
      assertThat(ids(new TaskFilter().setError("оШИБКА"))).containsExactly("ru");
    }

    @RegisterExtension final TestDatabase.OnSqlite sqlite = new TestDatabase.OnSqlite();

    @Override
    TestDatabase database() {
      return sqlite;
    }
  }

  @Nested
  class InPostgres extends InAStore {
    @RegisterExtension final TestDatabase.OnPostgres postgres = new TestDatabase.OnPostgres();

    @Override
    TestDatabase database() {
      return postgres;
    }

    @Test
    void aBulkActionLeavesOutOnlyARowThatIsLocked() throws SQLException {
      fail(20);
      try (Connection mine = transaction()) {
        mine.createStatement().execute("SELECT FROM tidepool_task WHERE id = 'o7' FOR UPDATE");
        assertThat(
                tasks.prepare(TaskAction.DISCARD, new TaskFilter()).await().confirm().get().await())
            .isEqualTo(19);
      }
      assertThat(ids(new TaskFilter().setState(FAILED))).containsExactly("o7");
    }
  }
}
