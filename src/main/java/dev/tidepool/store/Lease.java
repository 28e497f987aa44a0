package dev.tidepool.store;

import dev.tidepool.internal.StoreFeed;
import io.vertx.core.json.JsonArray;
import io.vertx.sqlclient.Row;
import org.jspecify.annotations.Nullable;

/**
 * This node's hold on one row. The row's {@code claim} goes up whenever it changes hands, and every
 * write names the one it expects, so a node that lost the row cannot touch it.
 */
final class Lease {
  final long seq;
  final long claim;
  final String id;
  final int attempts;

  /** When the claim or its last renewal was sent, on this JVM's steady clock. */
  volatile long renewedAt;

  /** Owned by the pool's context. Null until the pool has the task. */
  StoreFeed.@Nullable Claimed task;

  Lease(Row row, long sentAt) {
    seq = row.getLong("seq");
    claim = row.getLong("claim");
    id = Table.idOf(row);
    attempts = row.getInteger("attempts");
    renewedAt = sentAt;
  }

  void handBack(boolean evenIfRunning) {
    if (task != null) {
      task.handBack(evenIfRunning);
    }
  }

  JsonArray toJson() {
    return new JsonArray().add(seq).add(claim);
  }
}
