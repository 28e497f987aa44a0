package dev.tidepool.store.claim;

import static java.util.concurrent.TimeUnit.MINUTES;

import dev.tidepool.api.TaskStatus;
import dev.tidepool.pool.Pool;
import dev.tidepool.store.db.Batcher;
import dev.tidepool.store.db.Fault;
import dev.tidepool.store.db.Reports;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Table;
import dev.tidepool.store.query.Waiters;
import dev.tidepool.util.Check;
import dev.tidepool.util.PoolEvent;
import io.vertx.core.Future;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/**
 * Writes outcomes in batches, and keeps them until the store is back. Owned by the pool's context.
 */
final class Recorder {
  /** An outcome whose row is locked for longer is dropped, and its task runs again. */
  private static final long LONGEST_LOCK = MINUTES.toNanos(10);

  private final Table table;
  private final Pool pool;
  private final Leases leases;
  private final Waiters waiters;
  private final Consumer<Boolean> afterWrite;
  private final Batcher<Ending> batcher;

  /** Filled by any thread. */
  private final Queue<Ending> arrived = new ConcurrentLinkedQueue<>();

  private final AtomicBoolean collecting = new AtomicBoolean();
  private final AtomicLong unwritten = new AtomicLong();
  private final AtomicLong unwrittenBytes = new AtomicLong();
  private boolean writing;
  private boolean closed;

  /** {@code afterWrite} hears whether the batch may have made other tasks ready. */
  Recorder(Table table, Pool pool, Leases leases, Waiters waiters, Consumer<Boolean> afterWrite) {
    this.table = table;
    this.pool = pool;
    this.leases = leases;
    this.waiters = waiters;
    this.afterWrite = afterWrite;
    batcher = new Batcher<>(pool.home, this::write, this::triesAgain);
  }

  /** On any thread. */
  void add(Lease lease, TaskStatus status, long retryInMs) {
    Ending ending;
    try {
      ending = Ending.of(lease, status, retryInMs, table, pool.node);
    } catch (Throwable unwritable) {
      // Its lease runs out, and the task runs again. Renewed for ever, it would never end.
      lease.abandoned = true;
      throw unwritable;
    }
    if (!waiters.waitsFor(lease.seq)) {
      ending.status = null;
    }
    unwritten.incrementAndGet();
    unwrittenBytes.addAndGet(ending.bytes);
    arrived.add(ending);
    if (!collecting.get() && !collecting.getAndSet(true)) {
      pool.home.run(this::collect);
    }
  }

  /** On any thread: whether more claims would only pile up outcomes. */
  boolean isBehind() {
    return unwritten.get() > 2L * pool.options.getLoadSize()
        || unwrittenBytes.get() > mostBytes() / 2;
  }

  /** On any thread: whether even the tasks that were claimed must not start. */
  boolean isFull() {
    return unwrittenBytes.get() > mostBytes();
  }

  private long mostBytes() {
    return Math.max(4 * Batcher.MOST_BYTES, pool.options.getQueueBytes());
  }

  /** While a batch is on its way, what arrives waits here and does not wake the event loop. */
  private void collect() {
    collecting.set(writing);
    for (Ending ending = arrived.poll(); ending != null; ending = arrived.poll()) {
      batcher.add(ending);
    }
    batcher.proceed();
  }

  private Future<?> write(List<Ending> batch) {
    writing = true;
    collecting.set(true);
    return table
        .run(Role.OUTCOMES, Sql.RECORD, Lease.bySeq(batch, ending -> ending.lease, Ending::values))
        .andThen(
            done -> {
              writing = false;
              collect();
              if (done.succeeded()) {
                written(batch, done.result());
              } else if (Fault.of(done.cause()) == Fault.UNAVAILABLE) {
                Reports.failure(pool, done.cause());
              }
            });
  }

  private void written(List<Ending> batch, List<Row> rows) {
    Map<Long, Row> bySeq = Lease.bySeq(rows);
    boolean readied = false;
    for (Ending ending : batch) {
      forget(ending);
      Row row = bySeq.get(ending.lease.seq);
      if (row == null || row.number("claim") != ending.lease.claim + 1) {
        Reports.tell(
            pool,
            PoolEvent.Kind.LOST,
            "the lease ran out, so this node's result is refused",
            Map.of("id", ending.lease.id));
        continue;
      }
      readied |= row.has("key") || !row.text("state").equals("succeeded");
      if (ending.status != null && row.text("state").equals(ending.state)) {
        waiters.tell(ending.status, row);
      }
    }
    afterWrite.accept(readied);
  }

  private boolean triesAgain(Ending ending, Throwable failure) {
    boolean again =
        switch (Fault.of(failure)) {
          case UNAVAILABLE -> !closed;
          case LOCKED -> System.nanoTime() - ending.endedAt < LONGEST_LOCK;
          case REFUSED -> ending.strip(failure, table);
        };
    if (!again && !closed) {
      Reports.failure(
          pool,
          "the outcome of task "
              + Check.show(ending.lease.id)
              + " is dropped: "
              + failure.getMessage());
      forget(ending);
      afterWrite.accept(false);
    }
    return again;
  }

  private void forget(Ending ending) {
    leases.remove(ending.lease);
    if (ending.attempts > ending.lease.attempts) {
      ending.lease.spread.ran(ending.runMs);
    }
    unwritten.decrementAndGet();
    unwrittenBytes.addAndGet(-ending.bytes);
  }

  /** Completes when every outcome so far is written. */
  Future<Void> drained() {
    collect();
    return batcher.drained();
  }

  void close() {
    closed = true;
  }
}
