package dev.tidepool.store.db;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class SqliteThreadTest {
  @Test
  void aSlowStatementSeesOneTime() {
    SqliteThread sqlite = new SqliteThread(null, "sqlite");
    String slow =
        """
        SELECT max(at) AS before, CASE WHEN max(n) > 0 THEN tidepool_now() END AS after FROM (
          WITH RECURSIVE counted(n, at) AS (
            SELECT 0, tidepool_now() UNION ALL SELECT n + 1, at FROM counted WHERE n < 200000)
          SELECT * FROM counted)
        """;
    Row row = sqlite.run(List.of(new Statement(slow, List.of())), false, () -> true).await().get(0);
    sqlite.close().await();
    assertThat(row.number("after")).isPositive().isEqualTo(row.number("before"));
  }
}
