package dev.tidepool.store;

import dev.tidepool.internal.PoolService;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Table;
import io.vertx.core.Future;

/**
 * The chores that any node does for all: expired leases, missed deadlines, old rows, and counting.
 * Owned by the pool's context.
 */
final class Upkeep {
  private static final long AT_ONCE = 5_000;
  private static final int BATCHES = 10;

  private final Table table;
  private final PoolService service;
  private final long retentionMs;
  private final Runnable readied;
  private final Backlogs backlogs;

  /** Under a held snapshot, this passes every row that was claimed since. */
  private final TimeShare expiring = new TimeShare(10, 0);

  private boolean busy;

  Upkeep(Table table, PoolService service, long retentionMs, Backlogs backlogs, Runnable readied) {
    this.backlogs = backlogs;
    this.table = table;
    this.service = service;
    this.retentionMs = retentionMs;
    this.readied = readied;
  }

  void run() {
    if (!busy) {
      busy = true;
      expire()
          .compose(expired -> inBatches(BATCHES, Sql.FAIL_OVERDUE, AT_ONCE))
          .compose(failed -> backlogs.countIfDue())
          .compose(counted -> inBatches(BATCHES, Sql.PRUNE, AT_ONCE, retentionMs))
          .onComplete(done -> busy = false)
          .onFailure(failure -> Reports.failure(service, failure));
    }
  }

  private Future<?> expire() {
    return !expiring.isDue()
        ? Future.succeededFuture()
        : expiring
            .time(() -> table.run(Role.CHORES, Sql.EXPIRE))
            .onSuccess(
                expired -> {
                  if (!expired.isEmpty()) {
                    Reports.expired(service, expired.size());
                    readied.run();
                  }
                });
  }

  private Future<Void> inBatches(int batches, Sql sql, Object... parameters) {
    return table
        .run(Role.CHORES, sql, parameters)
        .compose(
            rows -> {
              if (sql == Sql.FAIL_OVERDUE && !rows.isEmpty()) {
                // Their keys are free.
                readied.run();
              }
              return rows.size() == AT_ONCE && batches > 1
                  ? inBatches(batches - 1, sql, parameters)
                  : Future.succeededFuture();
            });
  }
}
