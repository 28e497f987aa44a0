package dev.tidepool.store.claim;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.api.Progress;
import dev.tidepool.api.TaskDetails;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.core.Outcomes;
import dev.tidepool.json.RecordJson;
import dev.tidepool.pool.Pool;
import dev.tidepool.store.db.Reports;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Table;
import io.vertx.core.json.JsonArray;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Keeps this node's leases alive, apart from the workers, and gives up those that it could not
 * renew before the database lets another node have them. Owned by the pool's context.
 */
public final class Leases {
  /** A busy machine may take this long to answer, however short the lease is. */
  private static final long LEAST_PATIENCE_MS = 2_000;

  final long leaseMs;

  private final Table table;
  private final Pool pool;
  private final Set<Lease> held = new HashSet<>();
  private boolean renewing;
  private boolean urgent;

  public Leases(Table table, Pool pool, long leaseMs) {
    this.table = table;
    this.pool = pool;
    this.leaseMs = leaseMs;
  }

  public long intervalMs() {
    return Math.min(2_000, leaseMs / 5);
  }

  void add(Lease lease) {
    held.add(lease);
    lease.spread.countHeld(1);
  }

  void remove(Lease lease) {
    lease.spread.countHeld(held.remove(lease) ? -1 : 0);
  }

  /** On any thread. It leaves one interval in which to interrupt the task. */
  boolean isSafe(Lease lease) {
    return System.nanoTime() - lease.renewedAt < MILLISECONDS.toNanos(leaseMs - intervalMs());
  }

  /** On a worker's thread, which it blocks. */
  boolean markStarted(Lease lease) {
    return pool.home.await(
        () ->
            table
                .insist(Role.LOOKUPS, table.statement(Sql.MARK_STARTED, lease.seq, lease.claim))
                .map(rows -> !rows.isEmpty()),
        false);
  }

  /** Renews them all as soon as it can, because one has news to write or to hear. */
  public void renewNow() {
    urgent = true;
    renew();
  }

  /** Also when it holds none, since this is how a node learns that its connections have died. */
  public void renew() {
    held.stream().filter(lease -> lease.abandoned).toList().forEach(this::remove);
    List.copyOf(held).stream()
        .filter(lease -> !isSafe(lease))
        .forEach(lease -> lease.handBack(true));
    if (renewing) {
      return;
    }
    long sentAt = System.nanoTime();
    long leastAge = urgent ? 0 : MILLISECONDS.toNanos(intervalMs() / 2);
    List<Lease> due = held.stream().filter(lease -> sentAt - lease.renewedAt >= leastAge).toList();
    renewing = true;
    urgent = false;
    table
        .heartbeat(
            table.statement(Sql.RENEW, Lease.bySeq(due, lease -> lease, this::values), leaseMs),
            Math.max(LEAST_PATIENCE_MS, Math.min(Role.LEASES.patienceMs, leaseMs / 4)))
        .onComplete(
            (rows, failure) -> {
              renewing = false;
              if (failure != null) {
                Reports.failure(pool, failure);
                return;
              }
              renewed(due, Lease.bySeq(rows), sentAt);
              if (urgent) {
                renew();
              }
            });
  }

  private JsonArray values(Lease lease) {
    Progress progress = lease.task == null ? null : lease.task.lastProgress();
    JsonArray values =
        new JsonArray()
            .add(lease.claim)
            .add(progress == null ? null : RecordJson.write(progress).encode());
    // Set first, so that a task which starts just now asks for another renewal.
    lease.isShownWaiting = true;
    TaskDetails.Wait waits = lease.task == null ? null : pool.inspector.explain(lease.task);
    lease.isShownWaiting = waits != null;
    values.add(waits == null ? null : table.json(RecordJson.write(waits)));
    TaskStatus failed = lease.failedEarly;
    return failed == null
        ? values
        : values
            .add(failed.attempts())
            .add(table.escape(Outcomes.error(failed)))
            .add(String.valueOf(failed.reason()));
  }

  private static void renewed(List<Lease> due, Map<Long, Row> rows, long sentAt) {
    for (Lease lease : due) {
      Row row = rows.get(lease.seq);
      if (row == null || row.number("claim") != lease.claim) {
        lease.handBack(true);
      } else if (row.number("cancelled") == 1 && lease.task != null) {
        lease.task.cancel(true);
      }
      if (row != null && row.number("claim") == lease.claim && row.number("renewed") == 1) {
        lease.renewedAt = sentAt;
      }
    }
  }
}
