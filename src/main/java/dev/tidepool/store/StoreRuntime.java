package dev.tidepool.store;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.TaskStatus;
import dev.tidepool.core.Overrides;
import dev.tidepool.core.Query;
import dev.tidepool.pool.Pool;
import dev.tidepool.pool.Receipt;
import dev.tidepool.pool.Store;
import dev.tidepool.pool.Submission;
import dev.tidepool.store.claim.Claimer;
import dev.tidepool.store.claim.Leases;
import dev.tidepool.store.claim.Poller;
import dev.tidepool.store.claim.Types;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Schema;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Statement;
import dev.tidepool.store.db.Table;
import dev.tidepool.store.query.Backlogs;
import dev.tidepool.store.query.Records;
import dev.tidepool.store.query.Repairs;
import dev.tidepool.store.query.Search;
import dev.tidepool.store.query.Waiters;
import dev.tidepool.store.schedule.Schedules;
import dev.tidepool.store.write.Encoder;
import dev.tidepool.store.write.Encoder.Encoded;
import dev.tidepool.store.write.Insertion;
import dev.tidepool.store.write.Insertion.Placed;
import dev.tidepool.store.write.Intake;
import dev.tidepool.util.Check;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One pool's open store: its timers, and the parts that they drive. Owned by the pool's context.
 */
final class StoreRuntime implements Store {
  private final Pool pool;
  private final Table table;
  private final boolean shared;
  private final Encoder encoder;
  private final Intake intake;
  private final Records records;
  private final Waiters waiters;
  private final Leases leases;
  private final Claimer claimer;
  private final Poller poller;
  private final Types types;
  private final Backlogs backlogs;
  private final Search search;
  private final Repairs repairs;
  private final Upkeep upkeep;
  private final Schedules schedules;

  private StoreRuntime(Pool pool, StoreOptions options, Table table) {
    this.pool = pool;
    this.table = table;
    shared = options.isPostgres();
    encoder = new Encoder(pool, table);
    intake = new Intake(table, pool);
    records = new Records(table);
    waiters = new Waiters(table, pool);
    leases = new Leases(table, pool, options.leaseMs);
    types = new Types(table, pool, options.leaseMs);
    claimer = new Claimer(table, pool, leases, waiters, types);
    poller = new Poller(pool, table.database, claimer::look);
    backlogs = new Backlogs(table, pool, types);
    search = new Search(table, pool, records, types);
    repairs = new Repairs(table, records);
    schedules = new Schedules(table, pool, encoder, options.leaseMs, claimer::look);
    upkeep = new Upkeep(table, pool, options, backlogs, claimer::look);
  }

  /** Nothing is claimed before the paused types are known, and the first stats have true counts. */
  private Future<StoreRuntime> start() {
    return upkeep
        .mend()
        .compose(mended -> types.sync())
        .compose(synced -> backlogs.countIfDue())
        .map(counted -> startTimers());
  }

  private StoreRuntime startTimers() {
    table.onHealthChanged(backlogs::publish);

    table.database.listen(this::notified);
    Runnable tick =
        () -> {
          claimer.handBackSurplus();
          leases.renew();
          types.sync();
          schedules.check();
          upkeep.run();
        };
    pool.home.every(leases.intervalMs(), tick);
    pool.home.after(1, tick);
    pool.home.after(1, poller::expectTasks);
    return this;
  }

  static Future<StoreRuntime> open(Pool pool, StoreOptions options) {
    return Future.succeededFuture(pool)
        .map(options::database)
        .map(database -> new Table(pool, database))
        .compose(
            table ->
                Schema.prepare(pool, table)
                    .compose(prepared -> new StoreRuntime(pool, options, table).start())
                    .recover(
                        failure -> table.close().transform(closed -> Future.failedFuture(failure))))
        .recover(
            cause ->
                Future.failedFuture(
                    new IllegalStateException(
                        "cannot open the store: " + explain(cause, options), cause)));
  }

  private static String explain(Throwable failure, StoreOptions options) {
    return failure instanceof NoClassDefFoundError
        ? "add "
            + (options.isPostgres() ? "io.vertx:vertx-pg-client" : "org.xerial:sqlite-jdbc")
            + " to your project"
        : String.valueOf(failure.getMessage());
  }

  private void notified(@Nullable String payload) {
    if (payload == null || payload.equals(pool.name)) {
      poller.expectTasks();
    } else if (payload.equals("cancel " + pool.name)) {
      leases.renewNow();
      types.read();
    }
  }

  @Override
  public Future<?> stop() {
    return Future.join(intake.drained(), claimer.drained(), types.withdraw())
        .transform(drained -> close());
  }

  @Override
  public Future<Void> close() {
    waiters.close();
    claimer.close();
    return table.close();
  }

  /** On any thread. */
  Future<List<Enqueued>> enqueue(List<NewTask> tasks) {
    List<Encoded> encoded = encoder.encode(tasks);
    return pool.home.ask(() -> thenLook(intake.add(encoded)).map(StoreRuntime::enqueued));
  }

  /** On any thread, through a user's connection. If that blocks, so does all of this. */
  Future<List<Enqueued>> enqueue(
      Function<Statement, Future<List<Row>>> connection, boolean blocks, List<NewTask> tasks) {
    List<Encoded> encoded = encoder.encode(tasks);
    Function<Statement, Future<List<Row>>> own =
        statement -> connection.apply(table.qualified(statement)).map(table::requireOwn);
    // In a serializable transaction, reading the tasks would conflict with every other enqueue.
    Function<Statement, Future<List<Row>>> checker =
        statement ->
            connection
                .apply(table.statement(Sql.IF_SERIALIZABLE))
                .compose(
                    yes -> yes.isEmpty() ? own.apply(statement) : readApart(statement, blocks));
    return new Insertion(table, own, checker, statement -> readApart(statement, blocks))
        .runWhole(encoded)
        .onSuccess(
            inserted -> {
              if (!shared) {
                // SQLite will not tell of the commit.
                pool.home.run(poller::expectTasks);
              }
            })
        .map(StoreRuntime::enqueued);
  }

  /** Empty if the store does not answer. A clash of ids is then still found after the insert. */
  private Future<List<Row>> readApart(Statement statement, boolean blocks) {
    Supplier<Future<List<Row>>> rows =
        () -> table.run(Role.LOOKUPS, statement).otherwise(List.of());
    return blocks
        ? Future.succeededFuture(pool.home.await(rows, List.of()))
        : pool.home.ask(rows).otherwise(List.of());
  }

  private static List<Enqueued> enqueued(List<Placed> tasks) {
    return tasks.stream().map(task -> new Enqueued(task.id(), task.joined())).toList();
  }

  @Override
  public Future<Receipt> submit(Submission task, Consumer<TaskStatus> listener) {
    List<Encoded> encoded =
        encoder.encode(List.of(new NewTask(task.type(), task.payload(), task.options())));
    return pool.home.ask(
        () -> {
          if (!task.awaitsResult()) {
            return thenLook(intake.add(encoded))
                .map(
                    placed ->
                        new Receipt(placed.get(0).id(), true, placed.get(0).joined(), () -> {}));
          }
          waiters.reserve(task.options().getId());
          return thenLook(
              intake
                  .add(encoded)
                  .onFailure(refused -> waiters.release())
                  .map(
                      placed ->
                          new Receipt(
                              placed.get(0).id(),
                              true,
                              placed.get(0).joined(),
                              waiters.add(placed.get(0), listener))));
        });
  }

  Future<Optional<TaskStatus>> status(String id) {
    return pool.home.ask(() -> records.status(id));
  }

  Future<Boolean> cancel(String id) {
    return pool.home.ask(
        () -> thenLook(records.cancel(id)).onSuccess(cancelled -> leases.renewNow()));
  }

  @Override
  public Future<List<TaskStatus>> dead(@Nullable String before) {
    return pool.home.ask(() -> records.dead(before));
  }

  Future<Boolean> retry(String id) {
    return pool.home.ask(() -> thenLook(records.revive(id)));
  }

  @Override
  public Future<Query.Answer> answer(Query query) {
    return pool.home.ask(
        () ->
            switch (query.kind()) {
              case LIST -> search.list(query);
              case SHOW -> search.show(requireNonNull(query.filter().id()));
              case COUNT -> query.plan() == null ? search.count(query) : repairs.plan(query);
              case GROUP -> search.groups(query);
              case APPLY -> thenLook(repairs.apply(query)).onSuccess(changed -> leases.renewNow());
            });
  }

  @Override
  public Future<Void> override(Overrides.Change change) {
    return pool.home.ask(() -> types.override(change).andThen(done -> backlogs.publish()));
  }

  /** On any thread. */
  Future<Void> schedule(String name, Schedule when, NewTask task) {
    Check.name("a schedule's name", name);
    JsonObject message = schedules.describe(task);
    return pool.home.ask(() -> schedules.declare(name, when, message));
  }

  @Override
  public Future<List<ScheduleStatus>> schedules() {
    return pool.home.ask(schedules::statuses);
  }

  @Override
  public Future<String> runSchedule(String name) {
    return pool.home.ask(() -> schedules.runNow(name));
  }

  @Override
  public boolean isShared() {
    return shared;
  }

  private <T> Future<T> thenLook(Future<T> write) {
    return write.onSuccess(written -> claimer.look());
  }
}
