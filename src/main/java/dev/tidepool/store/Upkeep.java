package dev.tidepool.store;

import dev.tidepool.pool.Pool;
import dev.tidepool.store.claim.Ending;
import dev.tidepool.store.db.Ids;
import dev.tidepool.store.db.Reports;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Table;
import dev.tidepool.store.db.TimeShare;
import dev.tidepool.store.query.Backlogs;
import dev.tidepool.util.PoolEvent;
import io.vertx.core.Future;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/**
 * The chores that any node does for all: expired leases, missed deadlines, old rows, and counting.
 * Owned by the pool's context.
 */
final class Upkeep {
  private static final long AT_ONCE = 5_000;
  private static final int BATCHES = 10;

  private final Table table;
  private final Pool pool;
  private final StoreOptions options;
  private final Runnable readied;
  private final Backlogs backlogs;

  /** Under a held snapshot, this passes every row that was claimed since. */
  private final TimeShare expiring = new TimeShare(10, 0);

  /** These pass every blocked and every dead row. */
  private final TimeShare sweeping = new TimeShare(500, 5);

  /** This passes every ready row. */
  private final TimeShare burying = new TimeShare(25, 5);

  private boolean busy;

  Upkeep(Table table, Pool pool, StoreOptions options, Backlogs backlogs, Runnable readied) {
    this.backlogs = backlogs;
    this.table = table;
    this.pool = pool;
    this.options = options;
    this.readied = readied;
  }

  void run() {
    if (!busy) {
      busy = true;
      expiring
          .timeIfDue(() -> table.run(Role.CHORES, Sql.EXPIRE).onSuccess(this::expired))
          .compose(expired -> inBatches(BATCHES, readied, Sql.FAIL_OVERDUE, AT_ONCE))
          .compose(failed -> backlogs.countIfDue())
          .compose(
              counted ->
                  backlogs.hasUnfit()
                      ? burying.timeIfDue(this::buryUnfit)
                      : Future.succeededFuture())
          .compose(buried -> inBatches(BATCHES, () -> {}, Sql.PRUNE, AT_ONCE, options.retentionMs))
          .compose(pruned -> sweeping.timeIfDue(() -> mend().compose(mended -> pruneDead())))
          .onComplete(done -> busy = false)
          .onFailure(failure -> Reports.failure(pool, failure));
    }
  }

  /** Makes up what a restore may have left out, given only the tasks' rows. */
  Future<?> mend() {
    return table.insist(
        Role.BULK, table.statement(Sql.FORGET_NODES, options.unfitMs), table.statement(Sql.MEND));
  }

  private Future<?> buryUnfit() {
    String why = "no node could read it within unfitMs (" + options.unfitMs + "): ";
    return table
        .run(
            Role.CHORES,
            table.statementWhere(
                Sql.BURY_UNFIT,
                "state = 'ready' AND reason = '" + Ending.UNFIT + "'",
                List.of(options.unfitMs, why, 10 * AT_ONCE)))
        .onSuccess(
            dead -> {
              if (!dead.isEmpty()) {
                Reports.failure(
                    pool,
                    dead.size()
                        + " tasks are dead, such as "
                        + Ids.of(dead.get(0))
                        + ": "
                        + dead.get(0).text("outcome"));
                readied.run();
              }
            });
  }

  private void expired(List<Row> tasks) {
    if (!tasks.isEmpty()) {
      Reports.tell(
          pool,
          PoolEvent.Kind.EXPIRED,
          "a node did not renew its leases, so its tasks are free to be claimed again",
          Map.of("tasks", tasks.size()));
      readied.run();
    }
  }

  /** However old a dead task is, the warning comes a tenth of its retention before it goes. */
  private Future<?> pruneDead() {
    long noticeMs = options.deadRetentionMs / 10;
    return table
        .run(Role.CHORES, Sql.DOOM, 10 * AT_ONCE, options.deadRetentionMs - noticeMs, noticeMs)
        .compose(
            doomed -> {
              if (!doomed.isEmpty()) {
                Reports.tell(
                    pool,
                    PoolEvent.Kind.DOOMED,
                    "dead tasks will be deleted at "
                        + Instant.ofEpochMilli(doomed.get(0).number("doomed_at"))
                        + "; retry them, or raise deadRetentionMs",
                    Map.of("tasks", doomed.size()));
              }
              return inBatches(BATCHES, () -> {}, Sql.PRUNE_DEAD, AT_ONCE, options.deadRetentionMs);
            });
  }

  private Future<Void> inBatches(int batches, Runnable onChange, Sql sql, Object... parameters) {
    return table
        .run(Role.CHORES, sql, parameters)
        .compose(
            rows -> {
              if (!rows.isEmpty()) {
                onChange.run();
              }
              return rows.size() == AT_ONCE && batches > 1
                  ? inBatches(batches - 1, onChange, sql, parameters)
                  : Future.succeededFuture();
            });
  }
}
