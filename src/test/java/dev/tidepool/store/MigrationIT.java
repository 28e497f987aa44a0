package dev.tidepool.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.store.db.Schema;
import io.vertx.core.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Format 1 with a million rows, opened by nodes that start together. */
@Timeout(240)
@Tag("proof")
class MigrationIT {
  abstract static class OfAMillionRows extends StoreFixture {
    @Test
    void everyRowIsKeptAndKeysGoOnInOrder() throws Exception {
      database().restore(1);
      sql = connect();
      query(
          """
          WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1000000)
          INSERT INTO tidepool_task (type, payload, key, options, state, changed_at)
          SELECT 'elsewhere', '{"n":' || n || '}', CASE WHEN n % 10 = 0 THEN 'k' || (n % 1000) END,
            CASE WHEN n % 10 = 1 THEN '{"deadlineMs":3600000}' WHEN n % 10 = 2 THEN '{"deadlineMs' END,
            CASE WHEN n % 10 > 6 THEN 'succeeded' ELSE 'ready' END, 9000000000000
          FROM numbers""");
      String summary =
          "SELECT count(*), sum(seq), sum(length(payload)), count(key), count(options), sum(created_at % 1000) FROM tidepool_task WHERE type = 'elsewhere'";
      String before = query(summary).get(0).deepToString();
      Future.all(
              IntStream.range(0, 3)
                  .mapToObj(i -> TaskStore.start(otherNode(poolOptions()), new StoreOptions(url())))
                  .toList())
          .await();
      assertThat(take(4))
          .containsExactlyInAnyOrder("ready", "first", "second", "claimed")
          .containsSubsequence("first", "second");
      assertThat(query(summary).get(0).deepToString()).isEqualTo(before);
      assertThat(query("SELECT count(deadline_ms) FROM tidepool_task").get(0).getLong(0))
          .isEqualTo(100_000);
      assertThat(query("SELECT version FROM tidepool_schema")).hasSize(Schema.VERSION);
    }
  }

  @Nested
  class OnPostgres extends OfAMillionRows {
    @RegisterExtension final TestDatabase.OnPostgres postgres = new TestDatabase.OnPostgres();

    @Override
    TestDatabase database() {
      return postgres;
    }
  }

  @Nested
  class OnSqlite extends OfAMillionRows {
    @RegisterExtension final TestDatabase.OnSqlite sqlite = new TestDatabase.OnSqlite();

    @Override
    TestDatabase database() {
      return sqlite;
    }
  }
}
