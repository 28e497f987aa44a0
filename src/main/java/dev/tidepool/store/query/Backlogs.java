package dev.tidepool.store.query;

import dev.tidepool.api.PoolStats;
import dev.tidepool.pool.Pool;
import dev.tidepool.store.claim.Types;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Table;
import dev.tidepool.store.db.TimeShare;
import io.vertx.core.Future;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * Counts the stored tasks for the pool's stats, and adds what else they say of the store. Owned by
 * the pool's context.
 */
public final class Backlogs {
  /** Each becomes a metrics tag, and SQL can insert any. */
  private static final int MOST_TYPES = 1_000;

  private final Table table;
  private final Pool pool;
  private final Types types;
  private final TimeShare share = new TimeShare(25, 0);

  private List<Row> counts = List.of();
  private long countedAt;

  public Backlogs(Table table, Pool pool, Types types) {
    this.table = table;
    this.pool = pool;
    this.types = types;
  }

  public Future<?> countIfDue() {
    return share.timeIfDue(
        () ->
            table
                .run(Role.CHORES, Sql.BACKLOG)
                .andThen(
                    counted -> {
                      if (counted.succeeded()) {
                        counts = counted.result();
                        countedAt = System.currentTimeMillis();
                        publish();
                      }
                    }));
  }

  public boolean hasUnfit() {
    return counts.stream().anyMatch(row -> row.number("unfit") > 0);
  }

  /** With the last counts. */
  public void publish() {
    Map<String, List<Row>> byType =
        counts.stream()
            .collect(
                Collectors.groupingBy(
                    row -> row.text("type"), LinkedHashMap::new, Collectors.toList()));
    types.paused().forEach(type -> byType.putIfAbsent(type, List.of()));
    Map<String, PoolStats.Backlog> backlogs = new TreeMap<>();
    byType.entrySet().stream()
        .limit(MOST_TYPES)
        .forEach(type -> backlogs.put(type.getKey(), backlog(type.getKey(), type.getValue())));
    long due = sum(counts, "due");
    pool.scheduler.setStored(
        new PoolStats.Stored(
            due + sum(counts, "not due"),
            sum(counts, "claimed"),
            sum(counts, "dead"),
            due,
            oldestWaitMs(counts),
            Collections.unmodifiableMap(backlogs),
            countedAt,
            table.failure()));
  }

  private PoolStats.Backlog backlog(String type, List<Row> rows) {
    return new PoolStats.Backlog(
        sum(rows, "due"),
        sum(rows, "not due"),
        sum(rows, "claimed"),
        sum(rows, "dead"),
        rows.stream().mapToLong(row -> row.number("unfit")).sum(),
        oldestWaitMs(rows),
        types.isRegistered(type),
        types.paused().contains(type));
  }

  private static long sum(List<Row> rows, String kind) {
    return rows.stream()
        .filter(row -> row.text("kind").equals(kind))
        .mapToLong(row -> row.number("tasks"))
        .sum();
  }

  private static long oldestWaitMs(List<Row> rows) {
    return rows.stream().mapToLong(row -> row.number("wait_ms")).reduce(0, Math::max);
  }
}
