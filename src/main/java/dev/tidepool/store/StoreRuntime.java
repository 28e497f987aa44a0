package dev.tidepool.store;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Check;
import dev.tidepool.internal.DurableQueue;
import dev.tidepool.internal.PoolService;
import dev.tidepool.internal.Receipt;
import dev.tidepool.internal.Submission;
import dev.tidepool.internal.TaskQuery;
import dev.tidepool.store.Encoder.Encoded;
import dev.tidepool.store.Insertion.Placed;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Schema;
import dev.tidepool.store.db.Statement;
import dev.tidepool.store.db.Table;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One pool's open store: its timers, and the parts that they drive. Owned by the pool's context.
 */
final class StoreRuntime implements DurableQueue {
  private final PoolService service;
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

  private StoreRuntime(PoolService service, StoreOptions options, Table table) {
    this.service = service;
    this.table = table;
    shared = options.isPostgres();
    encoder = new Encoder(service, table);
    intake = new Intake(table, service);
    records = new Records(table);
    waiters = new Waiters(table, service, records);
    leases = new Leases(table, service, options.leaseMs);
    claimer = new Claimer(table, service, leases, waiters);
    poller = new Poller(service, table.database, claimer::look);
    types = new Types(table, service, options.leaseMs);
    backlogs = new Backlogs(table, service, types);
    search = new Search(table, service, records, types);
    repairs = new Repairs(table, records);
    schedules = new Schedules(table, service, encoder, options.leaseMs, claimer::look);
    upkeep = new Upkeep(table, service, options.retentionMs, backlogs, claimer::look);
  }

  /** Nothing is claimed before the paused types are known, and the first stats have true counts. */
  private Future<StoreRuntime> start() {
    return types.sync().compose(synced -> backlogs.countIfDue()).map(counted -> startTimers());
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
    service.home.every(leases.intervalMs(), tick);
    service.home.after(1, tick);
    service.home.after(1, poller::expectTasks);
    return this;
  }

  static Future<StoreRuntime> open(PoolService service, StoreOptions options) {
    return Future.succeededFuture(service)
        .map(options::database)
        .map(database -> new Table(service, database))
        .compose(
            table ->
                Schema.prepare(service, table)
                    .compose(prepared -> new StoreRuntime(service, options, table).start())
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
    if (payload == null || payload.equals(service.name)) {
      poller.expectTasks();
    } else if (payload.equals("cancel " + service.name)) {
      leases.renewNow();
      types.read();
    }
  }

  @Override
  public Future<?> stop() {
    return Future.join(intake.drained(), claimer.drained()).transform(drained -> close());
  }

  @Override
  public Future<Void> close() {
    waiters.close();
    claimer.close();
    return table.close();
  }

  /** On any thread. */
  Future<List<String>> enqueue(List<NewTask> tasks) {
    List<Encoded> encoded = encoder.encode(tasks);
    return service.home.ask(() -> thenLook(intake.add(encoded)).map(StoreRuntime::ids));
  }

  /** On any thread, through a user's connection. */
  Future<List<String>> enqueue(
      Function<Statement, Future<List<Row>>> connection, List<NewTask> tasks) {
    List<Encoded> encoded = encoder.encode(tasks);
    return new Insertion(table, connection)
        .runWhole(encoded)
        .onSuccess(
            inserted -> {
              if (!shared) {
                // SQLite will not tell of the commit.
                service.home.run(poller::expectTasks);
              }
            })
        .map(StoreRuntime::ids);
  }

  private static List<String> ids(List<Placed> tasks) {
    return tasks.stream().map(Placed::id).toList();
  }

  @Override
  public Future<Receipt> submit(Submission task, Consumer<TaskStatus> listener) {
    String type = requireNonNull(task.options().getType());
    List<Encoded> encoded =
        encoder.encode(List.of(new NewTask(type, task.payload(), task.options())));
    return service.home.ask(
        () -> {
          if (!task.awaitsResult()) {
            return thenLook(intake.add(encoded))
                .map(placed -> new Receipt(placed.get(0).id(), true, () -> {}));
          }
          waiters.reserve(task.options().getId());
          return thenLook(
              intake
                  .add(encoded)
                  .onFailure(refused -> waiters.release())
                  .map(
                      placed ->
                          new Receipt(
                              placed.get(0).id(), true, waiters.add(placed.get(0), listener))));
        });
  }

  @Override
  public Future<Optional<TaskStatus>> status(String id) {
    return service.home.ask(() -> records.status(id));
  }

  @Override
  public Future<Boolean> cancel(String id) {
    return service.home.ask(
        () -> thenLook(records.cancel(id)).onSuccess(cancelled -> leases.renewNow()));
  }

  @Override
  public Future<List<TaskStatus>> dead(@Nullable String before) {
    return service.home.ask(() -> records.dead(before));
  }

  Future<Boolean> retry(String id) {
    return service.home.ask(() -> thenLook(records.revive(id)));
  }

  @Override
  public Future<JsonObject> answer(TaskQuery query) {
    return service.home.ask(
        () ->
            switch (query.kind()) {
              case LIST -> search.list(query);
              case SHOW -> search.show(query.filter().getString("id"));
              case COUNT -> search.count(query.filter());
              case PREPARE -> repairs.prepare(query);
              case APPLY -> thenLook(repairs.apply(query)).onSuccess(changed -> leases.renewNow());
            });
  }

  @Override
  public Future<JsonArray> errors(JsonObject filter) {
    return service.home.ask(() -> search.errors(filter));
  }

  @Override
  public Future<Void> setPaused(String type, boolean paused) {
    return service.home.ask(
        () -> types.setPaused(type, paused).andThen(done -> backlogs.publish()));
  }

  /** On any thread. */
  Future<Void> schedule(String name, Schedule when, NewTask task) {
    Check.name("a schedule's name", name);
    JsonObject message = schedules.describe(task);
    return service.home.ask(() -> schedules.declare(name, when, message));
  }

  Future<List<ScheduleStatus>> scheduleStatuses() {
    return service.home.ask(schedules::statuses);
  }

  @Override
  public Future<JsonArray> schedules() {
    return scheduleStatuses()
        .map(all -> new JsonArray(all.stream().map(ScheduleStatus::toJson).toList()));
  }

  @Override
  public Future<String> runSchedule(String name) {
    return service.home.ask(() -> schedules.runNow(name));
  }

  @Override
  public boolean isShared() {
    return shared;
  }

  private <T> Future<T> thenLook(Future<T> write) {
    return write.onSuccess(written -> claimer.look());
  }
}
