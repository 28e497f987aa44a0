package dev.tidepool.store.query;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.core.Outcomes;
import dev.tidepool.pool.Pool;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Table;
import dev.tidepool.store.db.TimeShare;
import dev.tidepool.store.write.Insertion.Placed;
import dev.tidepool.util.Guard;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The senders that wait for stored tasks. What ends on this node is told as it is written, and one
 * statement asks for all the rest. Owned by the pool's context.
 */
public final class Waiters {
  static final int MOST = 10_000;

  private static final long SOONEST_POLL_MS = 10;
  private static final long SLOWEST_POLL_MS = 250;

  /** A longer result is read by itself, so that the answer to a poll stays small. */
  private static final long LONGEST_INLINE = 512;

  private record Awaited(Placed task, Set<Consumer<TaskStatus>> senders) {}

  private final Table table;
  private final Pool pool;

  private final TimeShare share = new TimeShare(10, 0);

  /** Not by id, which a cancelled task may give up. Workers ask whether it has a number. */
  private final Map<Long, Awaited> bySeq = new ConcurrentHashMap<>();

  private int count;
  private long pollMs = SOONEST_POLL_MS;
  private boolean polling;

  public Waiters(Table table, Pool pool) {
    this.table = table;
    this.pool = pool;
  }

  public boolean waitsFor(long seq) {
    return bySeq.containsKey(seq);
  }

  /** Throws if one more cannot wait. A resend takes the place of the oldest sender of its id. */
  public void reserve(@Nullable String id) {
    if (count >= MOST) {
      PoolException full =
          new PoolException(
              PoolException.Reason.QUEUE_FULL, MOST + " senders already wait for durable tasks");
      Awaited same =
          bySeq.values().stream()
              .filter(awaited -> awaited.task.id().equals(id))
              .findAny()
              .orElse(null);
      if (same == null) {
        throw full;
      }
      // A bus sender's timeout cannot be seen, and this one is the likeliest to have had it.
      Consumer<TaskStatus> oldest = same.senders.iterator().next();
      remove(same.task.seq(), oldest);
      oldest.accept(Outcomes.unrun(same.task.id(), same.task.type(), full));
    }
    count++;
  }

  /** For a place that was reserved for a task that was not stored. */
  public void release() {
    count--;
  }

  /** Into a reserved place. Returns what takes the sender out again. */
  public Runnable add(Placed task, Consumer<TaskStatus> sender) {
    if (task.seq() == 0) {
      count--;
      Guard.run(() -> sender.accept(gone(task)));
      return () -> {};
    }
    bySeq
        .computeIfAbsent(task.seq(), seq -> new Awaited(task, new LinkedHashSet<>()))
        .senders
        .add(sender);
    pollMs = SOONEST_POLL_MS;
    pollLater();
    return () -> pool.home.run(() -> remove(task.seq(), sender));
  }

  private void remove(long seq, Consumer<TaskStatus> sender) {
    Awaited awaited = bySeq.get(seq);
    if (awaited != null && awaited.senders.remove(sender)) {
      count--;
      if (awaited.senders.isEmpty()) {
        bySeq.remove(seq);
      }
    }
  }

  /** For an attempt that ended here. The row has the times of all attempts. */
  public void tell(TaskStatus status, Row row) {
    if (status.state() != TaskStatus.State.QUEUED) {
      tell(
          row.number("seq"),
          new TaskStatus(
              status.id(),
              status.type(),
              status.state(),
              status.attempts(),
              Objects.requireNonNullElse(row.numberOrNull("wait_ms"), status.waitMs()),
              row.number("run_ms"),
              status.result(),
              status.failure(),
              status.reason(),
              status.progress()));
    }
  }

  private void tell(long seq, TaskStatus status) {
    Awaited awaited = bySeq.remove(seq);
    if (awaited != null) {
      count -= awaited.senders.size();
      awaited.senders.forEach(sender -> Guard.run(() -> sender.accept(status)));
    }
  }

  private void pollLater() {
    if (!polling && !bySeq.isEmpty()) {
      polling = true;
      pool.home.after(Math.max(pollMs, share.millisUntilDue()), this::poll);
      pollMs = Math.min(SLOWEST_POLL_MS, 2 * pollMs);
    }
  }

  private void poll() {
    Map<Long, Placed> asked = new HashMap<>();
    bySeq.values().forEach(awaited -> asked.put(awaited.task.seq(), awaited.task));
    share
        .time(
            () ->
                table.run(
                    Role.LOOKUPS,
                    Sql.OVER,
                    new JsonArray(List.copyOf(asked.keySet())),
                    LONGEST_INLINE))
        .compose(
            rows -> {
              Future<?> told = Future.succeededFuture();
              for (Row row : rows) {
                Placed task = Objects.requireNonNull(asked.get(row.number("seq")));
                if (row.has("bytes") && row.number("bytes") > LONGEST_INLINE) {
                  told = told.compose(before -> tellLong(task));
                } else {
                  tell(
                      task.seq(), row.has("state") ? Records.toStatus(row, task.id()) : gone(task));
                }
              }
              return told;
            })
        .onComplete(
            done -> {
              polling = false;
              pollLater();
            });
  }

  private Future<?> tellLong(Placed task) {
    return !waitsFor(task.seq())
        ? Future.succeededFuture()
        : table
            .run(Role.LOOKUPS, Sql.STATUS, null, task.seq())
            .onSuccess(
                rows ->
                    rows.stream()
                        .map(row -> Records.toStatus(row, task.id()))
                        .filter(TaskStatus::hasEnded)
                        .forEach(status -> tell(task.seq(), status)));
  }

  private static TaskStatus gone(Placed task) {
    return Outcomes.unrun(
        task.id(),
        task.type(),
        new PoolException(
            PoolException.Reason.UNKNOWN_ID, "the task was pruned before its outcome was read"));
  }

  public void close() {
    PoolException closed =
        new PoolException(
            PoolException.Reason.CLOSED, "the pool closed; the task stays in the store");
    List.copyOf(bySeq.values())
        .forEach(
            awaited ->
                tell(
                    awaited.task.seq(),
                    Outcomes.unrun(awaited.task.id(), awaited.task.type(), closed)));
  }
}
