package dev.tidepool.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.store.claim.KeyNotes;
import dev.tidepool.store.db.Jdbc;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Schema;
import dev.tidepool.store.db.Statement;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.TreeSet;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Under a held snapshot a node reads only the key notes that it has not passed. This does the same
 * through random transactions that commit late, cancels and retries, beside a plain model.
 */
class KeyOrderTest extends StoreFixture {
  @RegisterExtension final TestDatabase.OnPostgres postgres = new TestDatabase.OnPostgres();

  @Override
  TestDatabase database() {
    return postgres;
  }

  private final KeyNotes notes = new KeyNotes();
  private final Map<String, TreeSet<Long>> blocked =
      Map.of("a", new TreeSet<>(), "b", new TreeSet<>());
  private final Map<String, Long> holders = new HashMap<>();
  private final Map<Long, String> dead = new TreeMap<>();

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void aFreeKeyAlwaysGoesToItsFirstCommittedTask(long seed) throws Exception {
    postgres.restore(Schema.VERSION);
    Random random = new Random(seed);
    try (Connection node = transaction();
        Connection late = transaction()) {
      node.setAutoCommit(true);
      run(node, "TRUNCATE tidepool_task, tidepool_key_note");
      Map<Long, String> uncommitted = new HashMap<>();
      for (int step = 0; step < 500; step++) {
        String key = random.nextBoolean() ? "a" : "b";
        TreeSet<Long> line = blocked.get(key);
        String insert =
            "INSERT INTO tidepool_task (type, key) VALUES ('note', '" + key + "') RETURNING seq";
        switch (random.nextInt(12)) {
          case 0, 1 -> line.add(run(node, insert).get(0).number("seq"));
          case 2 -> uncommitted.put(run(late, insert).get(0).number("seq"), key);
          case 3 -> {
            late.commit();
            uncommitted.forEach((seq, its) -> blocked.get(its).add(seq));
            uncommitted.clear();
          }
          case 4 -> move(node, line.pollFirst(), "cancelled");
          case 5 -> {
            Long seq = dead.keySet().stream().findFirst().orElse(null);
            if (seq != null) {
              blocked.get(dead.remove(seq)).add(seq);
              move(node, seq, "blocked");
            }
          }
          case 6, 7, 8 -> {
            Long holder = holders.remove(key);
            boolean dies = holder != null && random.nextInt(3) == 0;
            move(node, holder, dies ? "dead" : "succeeded");
            if (dies) {
              dead.put(holder, key);
            }
          }
          default -> promote(node);
        }
      }
    }
  }

  private void promote(Connection node) throws SQLException {
    String look =
        """
        SELECT n.xid AS note_xid, n.seq AS note_seq, pg_current_snapshot()::text AS snapshot FROM (SELECT) one LEFT JOIN (
          SELECT n.* FROM tidepool_key_note n, jsonb_to_recordset('%s') AS s(xid bigint, seq bigint, until bigint)
          WHERE (n.xid, n.seq) >= (s.xid, s.seq) AND n.xid < s.until ORDER BY n.xid, n.seq LIMIT 1) n ON true""";
    if (notes.advance(run(node, look.formatted(notes.spans(false))).get(0), false)) {
      run(node, "SELECT tidepool_promote('pool', '" + notes.spans(false) + "')");
    }
    blocked.forEach((key, line) -> holders.computeIfAbsent(key, free -> line.pollFirst()));
    assertThat(
            run(node, "SELECT seq FROM tidepool_task WHERE state = 'ready'").stream()
                .map(row -> row.number("seq")))
        .containsExactlyInAnyOrderElementsOf(holders.values());
    assertThat(run(node, "SELECT seq FROM tidepool_key_note")).isEmpty();
  }

  private static void move(Connection node, Long seq, String state) throws SQLException {
    run(node, "UPDATE tidepool_task SET state = '" + state + "' WHERE seq = " + seq);
  }

  private static List<Row> run(Connection connection, String sql) throws SQLException {
    return Jdbc.run(connection, new Statement(sql, List.of()));
  }
}
