package dev.tidepool.store.write;

import dev.tidepool.api.PoolException;
import dev.tidepool.pool.Pool;
import dev.tidepool.store.db.Batcher;
import dev.tidepool.store.db.Fault;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Table;
import dev.tidepool.store.write.Encoder.Encoded;
import dev.tidepool.store.write.Insertion.Placed;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/**
 * Stores new tasks. Those that arrive during one commit share the next. Owned by the pool's
 * context.
 */
public final class Intake {
  /** One call's tasks. */
  private static final class Pending extends Batcher.Item {
    final List<Encoded> tasks;
    final Promise<List<Placed>> placed = Promise.promise();

    Pending(List<Encoded> tasks) {
      super(tasks.size(), tasks.stream().mapToLong(Encoded::bytes).sum(), keysOf(tasks));
      this.tasks = tasks;
    }

    /** A resend waits behind its id too, or it would hold up a batch for the same lock. */
    private static List<String> keysOf(List<Encoded> tasks) {
      List<String> keys = new ArrayList<>();
      for (Encoded task : tasks) {
        if (task.key() != null) {
          keys.add("key " + task.key());
        }
        if (task.id() != null) {
          keys.add("id " + task.id());
        }
      }
      return keys;
    }
  }

  private final Table table;
  private final Pool pool;
  private final Batcher<Pending> batcher;
  private final Set<Future<?>> unanswered = new HashSet<>();
  private long bytes;

  public Intake(Table table, Pool pool) {
    this.table = table;
    this.pool = pool;
    batcher = new Batcher<>(pool.home, this::write, Intake::triesAgain);
  }

  /** Stores all or none. */
  public Future<List<Placed>> add(List<Encoded> tasks) {
    Pending pending = new Pending(tasks);
    if (!pool.scheduler.isAccepting()) {
      return Future.failedFuture(
          new PoolException(PoolException.Reason.CLOSED, "pool '" + pool.name + "' is closed"));
    } else if (unanswered.size() >= Math.max(Batcher.MOST_ROWS, pool.options.getQueueCapacity())
        || (bytes > 0 && bytes + pending.bytes > pool.options.getQueueBytes())) {
      return Future.failedFuture(
          new PoolException(
              PoolException.Reason.QUEUE_FULL,
              unanswered.size() + " enqueues of " + bytes + " bytes already wait for the store"));
    }
    boolean isLongList =
        tasks.size() > 1
            && (pending.rows > Batcher.MOST_ROWS || pending.bytes > Batcher.MOST_BYTES);
    Future<List<Placed>> answer = isLongList ? writeApart(tasks) : writeInTurn(pending);
    unanswered.add(answer);
    bytes += pending.bytes;
    return answer.andThen(
        done -> {
          unanswered.remove(answer);
          bytes -= pending.bytes;
        });
  }

  private Future<List<Placed>> writeApart(List<Encoded> tasks) {
    long patienceMs = Role.BULK.patienceMs;
    Insertion insertion = new Insertion(table, statement -> table.insist(Role.BULK, statement));
    return pool.home.within(patienceMs, insertion.runWhole(tasks), () -> Fault.silence(patienceMs));
  }

  private Future<List<Placed>> writeInTurn(Pending pending) {
    batcher.add(pending);
    batcher.proceed();
    long patienceMs = Role.INTAKE.patienceMs;
    return pool.home
        .within(
            patienceMs,
            pending.placed.future(),
            () -> Objects.requireNonNullElse(pending.failure, Fault.silence(patienceMs)))
        .onFailure(failure -> batcher.remove(pending));
  }

  private Future<?> write(List<Pending> batch) {
    return new Insertion(table, statement -> table.run(Role.INTAKE, statement))
        .run(
            batch.stream().flatMap(pending -> pending.tasks.stream()).toList(),
            // A single task can be refused afterwards, which spares a new id the lookup.
            batch.stream().anyMatch(pending -> pending.rows > 1))
        .onSuccess(
            placed -> {
              int first = 0;
              for (Pending pending : batch) {
                answer(pending, placed.subList(first, first + pending.rows));
                first += pending.rows;
              }
            });
  }

  private static void answer(Pending pending, List<Placed> placed) {
    PoolException clash = Insertion.clash(pending.tasks, placed);
    pending.placed.complete(clash == null ? placed : null, clash);
  }

  private static boolean triesAgain(Pending pending, Throwable failure) {
    if (Fault.of(failure) != Fault.LOCKED) {
      pending.placed.tryFail(failure);
    }
    return !pending.placed.future().isComplete();
  }

  /** Completes when every task added so far has its answer. */
  public Future<?> drained() {
    return Future.join(List.copyOf(unanswered));
  }
}
