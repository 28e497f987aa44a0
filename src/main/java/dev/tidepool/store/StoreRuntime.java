package dev.tidepool.store;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.internal.DurableQueue;
import dev.tidepool.internal.PoolService;
import dev.tidepool.internal.Receipt;
import dev.tidepool.internal.Submission;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.json.JsonArray;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One pool's open store: its timers, and the parts that they drive. Owned by the pool's context.
 */
final class StoreRuntime implements DurableQueue {
  /** Each of them polls its task, which may run on any node. */
  private static final int MOST_AWAITED = 1_000;

  private static final long SLOWEST_POLL_MS = 500;

  final Intake intake;

  private final PoolService service;
  private final Database database;
  private final boolean shared;
  private final Records records;
  private final Leases leases;
  private final Claimer claimer;
  private final Set<Promise<TaskStatus>> awaited = new HashSet<>();

  private StoreRuntime(PoolService service, StoreOptions options, Database database) {
    this.service = service;
    this.database = database;
    shared = options.isPostgres();
    Table table = new Table(database, service.options.getName());
    intake = new Intake(table, service);
    records = new Records(table);
    leases = new Leases(table, service, options.leaseMs);
    claimer = new Claimer(table, service, options.leaseMs, leases);
    Upkeep upkeep = new Upkeep(table, service, options.retentionMs, claimer::look);

    service.vertx.setPeriodic(1, service.options.getPollIntervalMs(), id -> claimer.look());
    service.vertx.setPeriodic(
        0,
        leases.intervalMs(),
        id -> {
          claimer.handBackSurplus();
          leases.renew(leases.intervalMs() / 2);
          upkeep.run();
        });
    database.listen(table.pool(), claimer::look, () -> leases.renew(0));
  }

  static Future<StoreRuntime> open(PoolService service, StoreOptions options) {
    return (options.isPostgres()
            ? Postgresql.open(service.vertx, options)
            : Sqlite.open(service.vertx, options))
        // Of two that make one SQLite file at once, one can be refused without waiting.
        .compose(
            database ->
                Schema.migrate(database)
                    .<Void>mapEmpty()
                    .recover(
                        first ->
                            service
                                .vertx
                                .timer(250)
                                .compose(later -> Schema.migrate(database))
                                .mapEmpty())
                    .map(migrated -> new StoreRuntime(service, options, database)))
        .recover(
            cause ->
                Future.failedFuture(
                    new IllegalStateException(
                        "cannot open the store: " + cause.getMessage(), cause)));
  }

  @Override
  public Future<?> stop() {
    database.stopListening();
    PoolException closed =
        new PoolException(
            PoolException.Reason.CLOSED, "the pool closed; the task stays in the store");
    return Future.join(intake.drained(), claimer.drained())
        .onComplete(done -> List.copyOf(awaited).forEach(outcome -> outcome.tryFail(closed)));
  }

  Future<String> enqueue(NewTask task) {
    JsonArray row = intake.encode(task);
    return service.fromHome(() -> thenLook(intake.add(row)));
  }

  Future<List<String>> enqueueAll(List<JsonArray> rows) {
    return service.fromHome(() -> thenLook(intake.insert(rows)));
  }

  @Override
  public Future<Receipt> submit(Submission task, Consumer<TaskStatus> listener) {
    String type = requireNonNull(task.options().getType());
    JsonArray row = intake.encode(new NewTask(type, task.payload(), task.options()));
    return service.fromHome(
        () -> {
          if (task.awaitsResult() && awaited.size() >= MOST_AWAITED) {
            return Future.failedFuture(
                new PoolException(
                    PoolException.Reason.QUEUE_FULL,
                    MOST_AWAITED + " senders already wait for durable tasks"));
          }
          Future<String> stored = thenLook(intake.add(row));
          if (task.awaitsResult()) {
            await(stored, type, listener);
          }
          return stored.map(id -> new Receipt(id, true));
        });
  }

  private void await(Future<String> stored, String type, Consumer<TaskStatus> listener) {
    Promise<TaskStatus> outcome = Promise.promise();
    awaited.add(outcome);
    outcome.future().onComplete(done -> awaited.remove(outcome));
    stored.onComplete(
        id -> {
          outcome
              .future()
              .otherwise(
                  why ->
                      new TaskStatus(
                          id,
                          type,
                          TaskStatus.State.FAILED,
                          0,
                          0,
                          0,
                          null,
                          why,
                          ((PoolException) why).reason()))
              .onSuccess(listener::accept);
          poll(id, outcome, 5);
        },
        outcome::tryFail);
  }

  private void poll(String id, Promise<TaskStatus> outcome, long delayMs) {
    service.vertx.setTimer(
        delayMs,
        timer ->
            records
                .status(id)
                .onComplete(
                    (known, unavailable) -> {
                      if (unavailable == null && known.isEmpty()) {
                        outcome.tryFail(
                            new PoolException(
                                PoolException.Reason.UNKNOWN_ID,
                                "the task was pruned before its outcome was read"));
                      } else if (unavailable == null
                          && known.orElseThrow().state().compareTo(TaskStatus.State.RUNNING) > 0) {
                        outcome.tryComplete(known.orElseThrow());
                      } else {
                        poll(id, outcome, Math.min(SLOWEST_POLL_MS, delayMs + delayMs / 2));
                      }
                    }));
  }

  @Override
  public Future<Optional<TaskStatus>> status(String id) {
    return service.fromHome(() -> records.status(id));
  }

  @Override
  public Future<Boolean> cancel(String id) {
    return service.fromHome(
        () -> thenLook(records.cancel(id)).onSuccess(cancelled -> leases.renew(0)));
  }

  @Override
  public Future<List<TaskStatus>> dead(@Nullable String before) {
    return service.fromHome(() -> records.dead(before));
  }

  @Override
  public Future<Boolean> retry(String id) {
    return service.fromHome(() -> thenLook(records.revive(id)));
  }

  @Override
  public boolean isShared() {
    return shared;
  }

  private <T> Future<T> thenLook(Future<T> write) {
    return write.onSuccess(written -> claimer.look());
  }
}
