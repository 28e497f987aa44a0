package dev.tidepool.store;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.internal.PoolService;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import io.vertx.sqlclient.Row;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Keeps this node's leases alive, apart from the workers, and gives up those that it could not
 * renew before the database lets another node have them. Owned by the pool's context.
 */
final class Leases {
  /** The concatenation keeps the planner on the primary key. */
  static final String HELD =
      " FROM ROWS($2) WHERE pool || '' = $1 AND seq = CAST(j.value->>0 AS bigint) AND claim = CAST(j.value->>1 AS bigint) ";

  private static final String RENEW =
      "UPDATE tidepool_task SET lease_until = NOW + $3" + HELD + "RETURNING seq, claim, cancelled";
  private static final String MARK_STARTED =
      "UPDATE tidepool_task SET started = 1" + HELD + "RETURNING seq";

  private final Table table;
  private final PoolService service;
  private final long leaseMs;
  private final Set<Lease> held = new HashSet<>();
  private boolean renewing;

  Leases(Table table, PoolService service, long leaseMs) {
    this.table = table;
    this.service = service;
    this.leaseMs = leaseMs;
  }

  long intervalMs() {
    return Math.min(2_000, leaseMs / 5);
  }

  void add(Lease lease) {
    held.add(lease);
  }

  void remove(Lease lease) {
    held.remove(lease);
  }

  /** On any thread. It leaves one interval in which to interrupt the task. */
  boolean isSafe(Lease lease) {
    return System.nanoTime() - lease.renewedAt < MILLISECONDS.toNanos(leaseMs - intervalMs());
  }

  /** On any thread. */
  Future<Boolean> markStarted(Lease lease) {
    return service.fromHome(
        () ->
            table
                .run(MARK_STARTED, JsonArray.of(lease.toJson()).encode())
                .map(rows -> !rows.isEmpty()));
  }

  /** Renews the leases of at least this age, and so learns which were cancelled or lost. */
  void renew(long leastAgeMs) {
    List.copyOf(held).stream()
        .filter(lease -> !isSafe(lease))
        .forEach(lease -> lease.handBack(true));
    long sentAt = System.nanoTime();
    // In the order of the rows, as outcomes are, so that the two cannot deadlock.
    List<Lease> due =
        held.stream()
            .filter(lease -> sentAt - lease.renewedAt >= MILLISECONDS.toNanos(leastAgeMs))
            .sorted(Comparator.comparingLong(lease -> lease.seq))
            .toList();
    if (renewing || due.isEmpty()) {
      return;
    }
    renewing = true;
    table
        .run(RENEW, new JsonArray(due.stream().map(Lease::toJson).toList()).encode(), leaseMs)
        .onComplete(done -> renewing = false)
        .onComplete(
            rows -> renewed(due, rows, sentAt),
            failure -> Reports.failure(service, String.valueOf(failure.getMessage())));
  }

  private static void renewed(List<Lease> due, List<Row> rows, long sentAt) {
    Map<Long, Row> bySeq =
        rows.stream().collect(Collectors.toMap(row -> row.getLong("seq"), row -> row));
    for (Lease lease : due) {
      Row row = bySeq.get(lease.seq);
      if (row == null || row.getLong("claim") != lease.claim) {
        lease.handBack(true);
      } else {
        lease.renewedAt = sentAt;
        if (row.getInteger("cancelled") == 1 && lease.task != null) {
          lease.task.cancel(true);
        }
      }
    }
  }
}
