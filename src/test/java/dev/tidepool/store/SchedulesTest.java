package dev.tidepool.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus.State;
import io.vertx.core.DeploymentOptions;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.function.Predicate;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Time passes here by moving a schedule's row into the past. */
class SchedulesTest {
  private static final Schedule HOURLY = Schedule.every(Duration.ofHours(1));

  abstract static class OnAnyStore extends StoreFixture {
    private void letHoursPass(int hours) {
      query("UPDATE tidepool_schedule SET next_at = next_at - " + hours * 3_600_000L);
    }

    /**
     * Not in the millisecond of the declaration, whose id the firing gets once an hour is taken
     * off.
     */
    private String runHourlyNow(String name) {
      Instant declared = awaitFiring().nextAt().minusSeconds(3_600);
      while (Instant.now().isBefore(declared.plusMillis(2))) {
        Thread.onSpinWait();
      }
      return store.runNow(name).await();
    }

    private ScheduleStatus awaitSchedule(Predicate<ScheduleStatus> wanted) {
      while (!wanted.test(store.schedules().await().get(0))) {
        awaitStats(stats -> true);
      }
      return store.schedules().await().get(0);
    }

    private ScheduleStatus awaitFiring() {
      return awaitSchedule(schedule -> schedule.nextAt().isAfter(Instant.now()));
    }

    @Test
    void itFiresOnceAcrossNodesAndOnceForAllThatWasMissed() throws Exception {
      start();
      NewTask task =
          new NewTask(
              "note",
              JsonObject.of("a", "€"),
              new TaskOptions().setPriority(2).putHeader("h", "v"));
      store.schedule("hourly", HOURLY, task).await();
      Instant first = awaitFiring().nextAt();
      for (int i = 0; i < 2; i++) {
        TaskStore.start(otherNode(poolOptions()), storeOptions())
            .await()
            .schedule("hourly", HOURLY, task)
            .await();
      }
      assertThat(awaitFiring().nextAt()).as("a start does not move it").isEqualTo(first);
      for (int round = 1; round <= 3; round++) {
        letHoursPass(round == 1 ? 1 : 24 * round);
        String id = ran.take();
        assertThat(await(id, State.SUCCEEDED).result()).isEqualTo(task.payload());
        assertThat(awaitFiring())
            .matches(
                schedule ->
                    schedule.lastId().equals(id)
                        && schedule.lastState() == State.SUCCEEDED
                        && schedule.nextAt().equals(first));
      }
      assertThat(query("SELECT seq FROM tidepool_task WHERE priority = 2 AND headers IS NOT NULL"))
          .hasSize(3);
      assertThat(ran).isEmpty();
      assertThat(awaitFiring())
          .matches(
              schedule ->
                  schedule.skipped() == 47 + 71 && schedule.skipReason().contains("no node"));
    }

    @Test
    void aTaskOfATypeThatIsGoneHoldsUpNothingAndTheLastTaskOutlivesItsRetention() throws Exception {
      pool = node(vertx, poolOptions());
      store = TaskStore.start(pool, storeOptions().setRetentionMs(0)).await();
      store.schedule("job", HOURLY, new NewTask("renamed", new JsonObject())).await();
      runHourlyNow("job");
      store.schedule("job", HOURLY, new NewTask("note", new JsonObject())).await();
      sql = connect();
      letHoursPass(1);
      await(ran.take(), State.SUCCEEDED);
      String later = store.enqueue(task("note", null)).await();
      awaitSchedule(schedule -> store.status(later).await().isEmpty());
      assertThat(awaitFiring().lastState()).isEqualTo(State.SUCCEEDED);
    }

    @Test
    void itCanBeRunWithoutWaitingForItsDeclaration() throws Exception {
      start();
      store.schedule("job", HOURLY, new NewTask("note", new JsonObject()));
      assertThat(store.runNow("job").await()).isEqualTo(ran.take());
    }

    @Test
    void itDoesNotOverlapItselfNorDoesRunNow() throws Exception {
      start();
      store.schedule("slow", HOURLY, new NewTask("wait", new JsonObject())).await();
      Instant next = awaitFiring().nextAt();
      String id = runHourlyNow("slow");
      assertThat(ran.take()).isEqualTo(id);
      assertThat(awaitFiring().nextAt()).isEqualTo(next);
      letHoursPass(1);
      assertThat(awaitFiring().lastId()).isEqualTo(id);
      assertThat(awaitEvent("skipped").getString("reason")).contains("slow", id, "had not ended");
      assertThat(awaitFiring())
          .matches(schedule -> schedule.skipped() == 1 && schedule.skipReason().contains(id));
      assertThat(failureOf(store.runNow("slow"))).hasMessageContaining("does not overlap");
      assertThat(reasonOf(store.runNow("other"))).isEqualTo(PoolException.Reason.UNKNOWN_ID);
      assertThat(query("SELECT seq FROM tidepool_task")).hasSize(1);
      gate.countDown();
      await(id, State.SUCCEEDED);
      assertThat(
              request("pool.control", JsonObject.of("action", "runSchedule", "schedule", "slow"))
                  .await()
                  .getString("id"))
          .isEqualTo(ran.take());
    }

    @Test
    void aDeploymentChangesItARollbackRestoresItAndOneThatNoNodeDeclaresRests() throws Exception {
      start();
      store.schedule("job", HOURLY, new NewTask("note", JsonObject.of("version", 1))).await();
      ThreadPoolManager newer = otherNode(poolOptions());
      Schedule yearly = Schedule.cron("0 0 1 1 *", ZoneId.of("UTC"));
      TaskStore.start(newer, storeOptions())
          .await()
          .schedule("job", yearly, new NewTask("note", JsonObject.of("version", 2)))
          .await();
      assertThat(awaitFiring())
          .matches(
              schedule ->
                  schedule.timing().equals(yearly.toJson())
                      && schedule.nextAt().toString().endsWith("-01-01T00:00:00Z"));
      letHoursPass(24 * 400);
      assertThat(await(ran.take(), State.SUCCEEDED).result())
          .isEqualTo(JsonObject.of("version", 2));
      newer.close().await();
      awaitSchedule(rolledBack -> rolledBack.timing().equals(HOURLY.toJson()));
      assertThat(await(store.runNow("job").await(), State.SUCCEEDED).result())
          .isEqualTo(JsonObject.of("version", 1));
      ran.take();

      pool.close().await();
      letHoursPass(24 * 800);
      start();
      awaitSchedule(schedule -> schedule.nextAt() == null);
      assertThat(ran).isEmpty();
      store.schedule("job", HOURLY, new NewTask("note", new JsonObject())).await();
      assertThat(ran.take()).startsWith("job@");
    }

    @Test
    void instancesOfAVerticleEachStartTheStoreAndDeclareTheSchedule() throws Exception {
      vertx
          .deployVerticle(
              () ->
                  context ->
                      TaskStore.start(node(vertx, poolOptions()), storeOptions())
                          .compose(
                              own ->
                                  own.schedule(
                                      "job", HOURLY, new NewTask("note", new JsonObject()))),
              new DeploymentOptions().setInstances(3))
          .await();
      sql = connect();
      letHoursPass(1);
      assertThat(ran.take()).startsWith("job@");
    }

    @Test
    void theSchedulesAndPausesOfFormat2Open() throws IOException {
      database().restore(2);
      start();
      assertThat(store.schedules().await())
          .singleElement()
          .matches(schedule -> schedule.timing().getString("cron").equals("0 3 * * *"));
      assertThat(await(store.runNow("nightly").await(), State.SUCCEEDED).type()).isEqualTo("note");
      assertThat(pool.stats().stored().types().get("paused").paused()).isTrue();
      assertThat(pool.tasks().find("dead").await().orElseThrow().errors().get(0).node())
          .isEqualTo("n");
    }
  }

  @Nested
  class OnSqlite extends OnAnyStore {
    @RegisterExtension final TestDatabase.OnSqlite sqlite = new TestDatabase.OnSqlite();

    @Override
    TestDatabase database() {
      return sqlite;
    }
  }

  @Nested
  class OnPostgres extends OnAnyStore {
    @RegisterExtension final TestDatabase.OnPostgres postgres = new TestDatabase.OnPostgres();

    @Override
    TestDatabase database() {
      return postgres;
    }
  }
}
