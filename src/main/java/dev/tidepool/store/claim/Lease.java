package dev.tidepool.store.claim;

import dev.tidepool.api.TaskStatus;
import dev.tidepool.store.db.Ids;
import dev.tidepool.store.db.Row;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * This node's hold on one row. The row's {@code claim} goes up whenever it changes hands, and every
 * write names the one it expects, so a node that lost the row cannot touch it.
 */
final class Lease {
  /**
   * @param reader see {@link Types#reader}
   * @param mayDie false if it is only too large, and so waits for a node with room without end
   */
  record Unfit(String why, String reader, boolean mayDie) {}

  final long seq;
  final long claim;
  final String id;
  final int attempts;
  final Spread spread;

  /** When the claim or its last renewal was sent, on this JVM's steady clock. */
  volatile long renewedAt;

  /** The timeout or deadline of a task whose body has not returned. Renewals write it. */
  volatile @Nullable TaskStatus failedEarly;

  volatile boolean abandoned;

  /** Whether its last renewal said that the task has yet to start. */
  volatile boolean isShownWaiting;

  /** Why this node cannot run the task, if it has found so. Owned by the pool's context. */
  @Nullable Unfit unfit;

  /** Owned by the pool's context. Null until the pool has the task. */
  @Nullable ClaimedTask task;

  Lease(Row row, long sentAt, Spread spread) {
    this.spread = spread;
    seq = row.number("seq");
    claim = row.number("claim");
    id = Ids.of(row);
    attempts = (int) row.number("attempts");
    renewedAt = sentAt;
  }

  void handBack(boolean evenIfRunning) {
    if (task != null) {
      task.handBack(evenIfRunning);
    }
  }

  /** Arrays that start with a claim, by seq. Of two for one row, only the later claim can count. */
  static <T> JsonObject bySeq(
      List<T> items, Function<T, Lease> lease, Function<T, JsonArray> values) {
    JsonObject json = new JsonObject();
    items.stream()
        .sorted(Comparator.comparingLong(item -> lease.apply(item).claim))
        .forEach(item -> json.put(Long.toString(lease.apply(item).seq), values.apply(item)));
    return json;
  }

  static Map<Long, Row> bySeq(List<Row> rows) {
    return rows.stream().collect(Collectors.toMap(row -> row.number("seq"), row -> row));
  }
}
