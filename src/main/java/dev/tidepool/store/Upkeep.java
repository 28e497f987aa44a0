package dev.tidepool.store;

import dev.tidepool.api.PoolStats;
import dev.tidepool.internal.PoolService;
import io.vertx.core.Future;
import io.vertx.sqlclient.Row;

/**
 * The chores that any node does for all: expired leases, old rows, and counting. Owned by the
 * pool's context.
 */
final class Upkeep {
  private static final int PRUNED_AT_ONCE = 5_000;

  /** Counting a long backlog takes a while; it may take one part in this many of the time. */
  private static final int COUNTING_SHARE = 50;

  /** Whether it had started is unknown at a task's first crash, so that one counts for all. */
  private static final String EXPIRE =
      """
      UPDATE tidepool_task SET claim = claim + 1, changed_at = NOW,
        state = CASE WHEN cancelled = 1 THEN 'cancelled' ELSE 'ready' END,
        crashes = CASE WHEN crashes = 0 THEN 1 ELSE crashes + started END
      WHERE seq IN (SELECT seq FROM tidepool_task WHERE pool = $1 AND state = 'claimed' AND lease_until < NOW SKIP_LOCKED)
      RETURNING seq""";

  private static final String PRUNE =
      """
      DELETE FROM tidepool_task WHERE seq IN (SELECT seq FROM tidepool_task
        WHERE pool = $1 AND state IN ('succeeded', 'cancelled') AND changed_at <= NOW - $2 ORDER BY changed_at LIMIT $3 SKIP_LOCKED)
      RETURNING seq""";
  private static final String COUNT =
      """
      SELECT (SELECT count(*) FROM tidepool_task WHERE pool = $1 AND state = 'ready')
        + (SELECT count(*) FROM tidepool_task WHERE pool = $1 AND state = 'delayed')
        + (SELECT count(*) FROM tidepool_task WHERE pool = $1 AND state = 'blocked') AS waiting,
        (SELECT count(*) FROM tidepool_task WHERE pool = $1 AND state = 'claimed') AS claimed,
        (SELECT count(*) FROM tidepool_task WHERE pool = $1 AND state = 'dead') AS dead""";

  private final Table table;
  private final PoolService service;
  private final long retentionMs;
  private final Runnable readied;
  private boolean busy;
  private long countAt = System.nanoTime();

  Upkeep(Table table, PoolService service, long retentionMs, Runnable readied) {
    this.table = table;
    this.service = service;
    this.retentionMs = retentionMs;
    this.readied = readied;
  }

  void run() {
    if (!busy) {
      busy = true;
      table
          .run(EXPIRE)
          .onSuccess(
              expired -> {
                if (!expired.isEmpty()) {
                  Reports.expired(service, expired.size());
                  readied.run();
                }
              })
          .compose(expired -> count())
          .compose(counted -> prune(10))
          .onComplete(done -> busy = false)
          .onFailure(failure -> Reports.failure(service, String.valueOf(failure.getMessage())));
    }
  }

  private Future<?> prune(int batches) {
    return table
        .run(PRUNE, retentionMs, (long) PRUNED_AT_ONCE)
        .compose(
            pruned ->
                pruned.size() == PRUNED_AT_ONCE && batches > 1
                    ? prune(batches - 1).mapEmpty()
                    : Future.succeededFuture());
  }

  private Future<?> count() {
    long start = System.nanoTime();
    return start - countAt < 0
        ? Future.succeededFuture()
        : table
            .run(COUNT)
            .onSuccess(
                rows -> {
                  countAt = start + COUNTING_SHARE * (System.nanoTime() - start);
                  Row counts = rows.get(0);
                  service.setStored(
                      new PoolStats.Stored(
                          counts.getLong("waiting"),
                          counts.getLong("claimed"),
                          counts.getLong("dead")));
                });
  }
}
