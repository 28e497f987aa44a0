package dev.tidepool.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.TaskStatus.State;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** In which order stored tasks are claimed. With one worker, they run in about that order. */
class FairnessTest {
  abstract static class OnAnyStore extends StoreFixture {
    /** The type {@code note} is paused, so that a test can fill the table first. */
    private void startPaused() {
      start(poolOptions().setMaxWorkers(1).setLoadSize(10));
      pool.pause("note").await();
    }

    /** The values are SQL, and may use the row's number n. */
    private void insert(int rows, String columns, String values) {
      query(
          "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %d) INSERT INTO tidepool_task (%s) SELECT %s FROM numbers"
              .formatted(rows, columns, values));
    }

    private List<String> resumeAndTake(int count) throws InterruptedException {
      pool.resume("note").await();
      return take(count);
    }

    @ParameterizedTest
    @CsvSource(
        quoteCharacter = '"',
        value = {"'a', 'z'", "'z', 'a'", "NULL, 'a'", "'a', NULL"})
    void aTenantsBacklogDoesNotHoldUpAnother(String big, String small) throws Exception {
      startPaused();
      insert(3_000, "type, tenant", "'note', " + big);
      insert(3, "type, tenant, id", "'note', " + small + ", 'small' || n");
      assertThat(resumeAndTake(100)).containsSubsequence("small1", "small2", "small3");
    }

    @Test
    void everyOneOfManyTenantsHasItsTurnBeforeAnyHasMany() throws Exception {
      startPaused();
      insert(
          3_000, "type, tenant, id", "'note', 'é' || ((n - 1) / 10), ((n - 1) / 10) || ' ' || n");
      assertThat(resumeAndTake(400).stream().map(id -> id.split(" ", -1)[0]).distinct())
          .hasSize(300);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2})
    void priorityHoldsAcrossTenantsAndEveryTaskRunsOnce(int seed) throws Exception {
      startPaused();
      SplittableRandom random = new SplittableRandom(seed);
      List<NewTask> all = new ArrayList<>();
      for (int i = 0; i < 600; i++) {
        int priority = random.nextInt(-1, 2);
        // With some seeds, only one kind of task has a priority.
        boolean hasTenant = seed == 0 ? random.nextBoolean() : (priority == 0) == (seed == 1);
        all.add(
            task(
                "note",
                priority + " " + i,
                "priority",
                priority,
                "tenant",
                hasTenant ? "t" + random.nextInt(20) : null));
      }
      store.enqueue(all).await();
      List<String> order = resumeAndTake(600);
      assertThat(order).doesNotHaveDuplicates();
      // Up to a few may be claimed early, if the test is slow enough for them to count as starved.
      assertThat(order.subList(0, 100).stream().filter(id -> id.startsWith("1 ")))
          .hasSizeGreaterThan(80);
      assertThat(order.subList(500, 600).stream().filter(id -> id.startsWith("-1 ")))
          .hasSizeGreaterThan(80);
    }

    @Test
    void noLowerPriorityStarvesWhetherOrNotItsTasksHaveATenant() throws Exception {
      startPaused();
      insert(3_000, "type, priority", "'note', 10");
      insert(500, "type, priority, created_at, tenant, id", "'note', 0, 1, 'acme', 'middle' || n");
      insert(500, "type, priority, created_at, id", "'note', -5, 1, 'low' || n");
      assertThat(resumeAndTake(2_000)).contains("middle25", "low25");
    }

    @Test
    void aTaskKeepsItsTenantThroughADelayAKeyAndARetry() {
      start();
      store
          .enqueue(
              task(
                  "flaky",
                  "a",
                  "tenant",
                  "acme",
                  "delayMs",
                  1,
                  "key",
                  "k",
                  "maxAttempts",
                  3,
                  "backoffMs",
                  1))
          .await();
      await("a", State.SUCCEEDED);
      assertThat(pool.tasks().find("a").await().orElseThrow().options().getString("tenant"))
          .isEqualTo("acme");
    }

    @ParameterizedTest
    @CsvSource(
        quoteCharacter = '"',
        value = {"'elsewhere', 0, NULL", "'note', 10, NULL", "'note', 0, 'small'"})
    void tasksThatFallDueTogetherHoldUpNoOtherTypePriorityOrTenant(
        String campaign, int priority, String tenant) throws Exception {
      start(poolOptions().setMaxWorkers(1).setLoadSize(10));
      pool.close().await();
      insert(40_000, "type, run_at", campaign + ", 1");
      insert(
          1,
          "type, run_at, id, priority, tenant",
          "'note', 2, 'urgent', " + priority + ", " + tenant);
      query("CREATE TABLE at_its_turn (delayed bigint)");
      noteDelayedWhenUrgentIsReady();
      start(poolOptions().setMaxWorkers(1).setLoadSize(10));
      await("urgent", State.SUCCEEDED);
      assertThat(query("SELECT min(delayed) FROM at_its_turn").get(0).getLong(0))
          .isGreaterThan(35_000);
    }

    /** Makes a trigger that notes in at_its_turn how many tasks are delayed as "urgent" changes. */
    abstract void noteDelayedWhenUrgentIsReady();

    static final String NOTE_DELAYED =
        "INSERT INTO at_its_turn SELECT count(*) FROM tidepool_task WHERE state = 'delayed';";

    @Test
    void aKeysNextTaskGoesBeforeThoseThatCameLater() throws Exception {
      startPaused();
      insert(5, "type, key, id", "'note', 'k', 'keyed' || n");
      insert(5_000, "type", "'note'");
      assertThat(resumeAndTake(1_000))
          .containsSubsequence("keyed1", "keyed2", "keyed3", "keyed4", "keyed5");
    }
  }

  @Nested
  class OnSqlite extends OnAnyStore {
    @RegisterExtension final TestDatabase.OnSqlite sqlite = new TestDatabase.OnSqlite();

    @Override
    TestDatabase database() {
      return sqlite;
    }

    @Override
    void noteDelayedWhenUrgentIsReady() {
      query(
          "CREATE TRIGGER note AFTER UPDATE ON tidepool_task WHEN NEW.id = 'urgent' AND OLD.state = 'delayed' BEGIN "
              + NOTE_DELAYED
              + " END");
    }
  }

  @Nested
  class OnPostgres extends OnAnyStore {
    @RegisterExtension final TestDatabase.OnPostgres postgres = new TestDatabase.OnPostgres();

    @Override
    TestDatabase database() {
      return postgres;
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void aLockedRowHoldsUpNoOtherTenant(int priority) throws Exception {
      start(poolOptions().setLoadSize(1));
      pool.pause("note").await();
      store
          .enqueue(
              List.of(
                  task("note", "locked", "tenant", "a", "priority", priority),
                  task("note", "free", "tenant", "b")))
          .await();
      try (Connection mine = transaction()) {
        mine.createStatement().execute("SELECT FROM tidepool_task WHERE id = 'locked' FOR UPDATE");
        pool.resume("note").await();
        assertThat(ran.take()).isEqualTo("free");
      }
      assertThat(ran.take()).isEqualTo("locked");
    }

    @Override
    void noteDelayedWhenUrgentIsReady() {
      query(
          "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
              + NOTE_DELAYED
              + " RETURN NULL; END $$");
      query(
          "CREATE TRIGGER note AFTER UPDATE ON tidepool_task FOR EACH ROW WHEN (NEW.id = 'urgent' AND OLD.state = 'delayed') EXECUTE FUNCTION note()");
    }
  }
}
