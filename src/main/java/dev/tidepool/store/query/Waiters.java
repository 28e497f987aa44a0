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
  private final Records records;
  private final TimeShare share = new TimeShare(10, 0);

  /** Workers ask whether it has an id. */
  private final Map<String, Awaited> byId = new ConcurrentHashMap<>();

  private int count;
  private long pollMs = SOONEST_POLL_MS;
  private boolean polling;

  public Waiters(Table table, Pool pool, Records records) {
    this.table = table;
    this.pool = pool;
    this.records = records;
  }

  public boolean waitsFor(String id) {
    return byId.containsKey(id);
  }

  /** Throws if one more cannot wait. A resend takes the place of the oldest sender of its id. */
  public void reserve(@Nullable String id) {
    if (count >= MOST) {
      PoolException full =
          new PoolException(
              PoolException.Reason.QUEUE_FULL, MOST + " senders already wait for durable tasks");
      Awaited same = id == null ? null : byId.get(id);
      if (same == null) {
        throw full;
      }
      // A bus sender's timeout cannot be seen, and this one is the likeliest to have had it.
      Consumer<TaskStatus> oldest = same.senders.iterator().next();
      remove(same.task.id(), oldest);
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
    Awaited awaited = byId.get(task.id());
    if (awaited != null && awaited.task.seq() != task.seq()) {
      tell(gone(awaited.task));
    }
    byId.computeIfAbsent(task.id(), id -> new Awaited(task, new LinkedHashSet<>()))
        .senders
        .add(sender);
    pollMs = SOONEST_POLL_MS;
    pollLater();
    return () -> pool.home.run(() -> remove(task.id(), sender));
  }

  private void remove(String id, Consumer<TaskStatus> sender) {
    Awaited awaited = byId.get(id);
    if (awaited != null && awaited.senders.remove(sender)) {
      count--;
      if (awaited.senders.isEmpty()) {
        byId.remove(id);
      }
    }
  }

  /** For an attempt that ended here. The row has the times of all attempts. */
  public void tell(TaskStatus status, Row row) {
    if (status.state() != TaskStatus.State.QUEUED) {
      tell(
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

  private void tell(TaskStatus status) {
    Awaited awaited = byId.remove(status.id());
    if (awaited != null) {
      count -= awaited.senders.size();
      awaited.senders.forEach(sender -> Guard.run(() -> sender.accept(status)));
    }
  }

  private void pollLater() {
    if (!polling && !byId.isEmpty()) {
      polling = true;
      pool.home.after(Math.max(pollMs, share.millisUntilDue()), this::poll);
      pollMs = Math.min(SLOWEST_POLL_MS, 2 * pollMs);
    }
  }

  private void poll() {
    Map<Long, Placed> bySeq = new HashMap<>();
    byId.values().forEach(awaited -> bySeq.put(awaited.task.seq(), awaited.task));
    share
        .time(
            () ->
                table.run(
                    Role.LOOKUPS,
                    Sql.OVER,
                    new JsonArray(List.copyOf(bySeq.keySet())),
                    LONGEST_INLINE))
        .compose(
            rows -> {
              Future<?> told = Future.succeededFuture();
              for (Row row : rows) {
                Placed task = Objects.requireNonNull(bySeq.get(row.number("seq")));
                if (row.has("bytes") && row.number("bytes") > LONGEST_INLINE) {
                  told = told.compose(before -> tellLong(task));
                } else {
                  tell(row.has("state") ? Records.toStatus(row) : gone(task));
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
    return !waitsFor(task.id())
        ? Future.succeededFuture()
        : records
            .status(task.id())
            .onSuccess(found -> found.filter(TaskStatus::hasEnded).ifPresent(this::tell));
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
    List.copyOf(byId.values())
        .forEach(awaited -> tell(Outcomes.unrun(awaited.task.id(), awaited.task.type(), closed)));
  }
}
