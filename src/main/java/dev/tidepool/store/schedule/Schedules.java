package dev.tidepool.store.schedule;

import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.json.ExactJson;
import dev.tidepool.pool.Pool;
import dev.tidepool.store.NewTask;
import dev.tidepool.store.Schedule;
import dev.tidepool.store.ScheduleStatus;
import dev.tidepool.store.db.Reports;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Table;
import dev.tidepool.store.db.Text;
import dev.tidepool.store.query.Records;
import dev.tidepool.store.write.Encoder;
import dev.tidepool.util.Check;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Keeps the schedules that this node has declared alive, and sees that they fire on time. Owned by
 * the pool's context.
 *
 * <p>A schedule's row has the latest declaration. Only nodes that have declared the same fire it
 * and keep it alive. When they have gone, as after a rollback, another node puts its own in its
 * place.
 */
public final class Schedules {
  private static final int MOST_COUNTED = 100_000;
  private static final long FORGOTTEN_AFTER_MS = DAYS.toMillis(7);

  private final Table table;
  private final Pool pool;
  private final Encoder encoder;
  private final Firings firings;

  /** A node that has not named a schedule for this long no longer declares it. */
  private final long silenceMs;

  /**
   * @param since when it was declared, by the database's clock
   */
  private record Declaration(Schedule when, JsonObject task, long since) {
    boolean isThatOf(Row row) {
      return when.toJson().equals(new JsonObject(row.text("timing")))
          && task.equals(ExactJson.object(row.text("task")));
    }
  }

  private final Map<String, Declaration> declared = new HashMap<>();

  /** When each is next due, on this JVM's steady clock, as far as this node knows. */
  private final Map<String, Long> dueAt = new HashMap<>();

  /** Not at once: after a long stop, the schedules are about to be declared again. */
  private long forgetAt = System.nanoTime() + HOURS.toNanos(1);

  /** Completes when the declarations so far are stored, so that a caller need not wait for that. */
  private Future<?> declaring = Future.succeededFuture();

  private boolean busy;
  private boolean shouldReadAll;

  private Runnable cancelTimer = () -> {};

  public Schedules(Table table, Pool pool, Encoder encoder, long leaseMs, Runnable fired) {
    this.table = table;
    this.pool = pool;
    this.encoder = encoder;
    firings = new Firings(table, pool, encoder, fired);
    silenceMs = leaseMs;
  }

  /** On any thread: the task as a message. Throws for one that could not be stored. */
  public JsonObject describe(NewTask task) {
    TaskOptions options = task.options();
    if (options.getId() != null) {
      throw Check.invalid(
          "id", "left out of a schedule's task, since each firing has its own", options.getId());
    }
    encoder.encode(List.of(task));
    return options.toJson().put("type", task.type()).put("payload", task.payload().copy());
  }

  public Future<Void> declare(String name, Schedule when, JsonObject task) {
    JsonObject asStored = ExactJson.object(table.json(task));
    Future<Void> stored =
        table
            .insist(Role.LOOKUPS, table.statement(Sql.NOW))
            .map(rows -> new Declaration(when, asStored, rows.get(0).number("now")))
            .compose(own -> write(name, own, own.since).map(own))
            .onSuccess(
                own -> {
                  declared.put(name, own);
                  dueAt.put(name, System.nanoTime());
                  proceed();
                })
            .mapEmpty();
    declaring = Future.join(declaring, stored).otherwiseEmpty();
    return stored;
  }

  /** The next firing moves only if the timing has changed. */
  private Future<?> write(String name, Declaration own, long now) {
    return table.insist(
        Role.LOOKUPS,
        table.statement(
            Sql.DECLARE,
            name,
            own.when.toJson().encode(),
            table.json(own.task),
            own.when.next(now, now)));
  }

  public void check() {
    if (System.nanoTime() - forgetAt > 0) {
      forgetAt += HOURS.toNanos(1);
      table.run(Role.CHORES, Sql.FORGET_SCHEDULES, FORGOTTEN_AFTER_MS);
    }
    shouldReadAll = true;
    proceed();
  }

  /** Reads all the rows now and then, and in between only those that are due. */
  private void proceed() {
    if (busy || declared.isEmpty() || pool.scheduler.isDraining()) {
      return;
    }
    long now = System.nanoTime();
    List<String> due =
        dueAt.entrySet().stream()
            .filter(next -> next.getValue() - now <= 0)
            .map(Map.Entry::getKey)
            .toList();
    cancelTimer.run();
    if (due.isEmpty() && !shouldReadAll) {
      dueAt.values().stream()
          .mapToLong(at -> at - now)
          .min()
          .ifPresent(
              nanos ->
                  cancelTimer = pool.home.after(1 + NANOSECONDS.toMillis(nanos), this::proceed));
      return;
    }
    // If this fails, they wait for the next reading of all.
    due.forEach(dueAt::remove);
    busy = true;
    Future<List<Row>> rows = shouldReadAll ? readAll(Role.INTAKE) : read(Role.INTAKE, due);
    shouldReadAll = false;
    rows.compose(this::tend)
        .onFailure(failure -> Reports.failure(pool, failure))
        .onComplete(
            tended -> {
              busy = false;
              proceed();
            });
  }

  private Future<?> tend(List<Row> rows) {
    long readAt = System.nanoTime();
    List<Future<?>> writes = new ArrayList<>();
    List<Firings.Firing> due = new ArrayList<>();
    List<String> unseen = new ArrayList<>();
    for (Row row : rows) {
      String name = row.text("name");
      Declaration own = declared.get(name);
      if (own == null) {
        continue;
      }
      long now = row.number("now");
      long nextAt = row.number("next_at");
      if (!own.isThatOf(row)) {
        if (now - row.number("seen_at") >= silenceMs) {
          writes.add(write(name, own, now).onSuccess(written -> dueAt.put(name, readAt)));
        }
        continue;
      } else if (nextAt <= now) {
        nextAt = own.when.next(nextAt, now);
        try {
          due.add(firing(own, row, nextAt));
        } catch (RuntimeException unstorable) {
          writes.add(Future.failedFuture(unstorable));
        }
      } else if (now - row.number("seen_at") >= silenceMs / 4) {
        unseen.add(name);
      }
      dueAt.put(name, readAt + MILLISECONDS.toNanos(Math.min(Check.MAX_MS, nextAt - now)));
    }
    writes.add(firings.fireAll(due));
    if (!unseen.isEmpty()) {
      JsonArray names = Firings.names(unseen.stream());
      writes.add(
          table.insist(
              Role.INTAKE,
              table.statement(Sql.LOCK_SCHEDULE, names),
              table.statement(Sql.TOUCH_SCHEDULE, names)));
    }
    return Future.join(writes);
  }

  /** All firings that were missed make one task. */
  private Firings.Firing firing(Declaration own, Row row, long nextAt) {
    long due = row.number("next_at");
    int missed = 0;
    for (long at = own.when.next(due, due);
        at <= row.number("now") && missed < MOST_COUNTED;
        at = own.when.next(at, at)) {
      missed++;
    }
    return firings.of(
        row,
        due,
        nextAt,
        missed,
        own.since <= due
            ? "its node was too slow, or could not reach the store"
            : "no node that declares it was running");
  }

  /** Twice, since a firing or a new declaration that comes between makes a try do nothing. */
  public Future<String> runNow(String name) {
    return declaring
        .compose(stored -> fireNow(name))
        .compose(id -> id.isPresent() ? Future.succeededFuture(id) : fireNow(name))
        .map(
            id ->
                id.orElseThrow(
                    () ->
                        new PoolException(
                            PoolException.Reason.INVALID,
                            "the last task of "
                                + name
                                + " has not ended, and a schedule does not overlap itself")));
  }

  private Future<Optional<String>> fireNow(String name) {
    return read(Role.LOOKUPS, Text.isStorable(name) ? List.of(name) : List.of())
        .compose(
            rows -> {
              Row row =
                  rows.stream()
                      .findAny()
                      .orElseThrow(
                          () ->
                              new PoolException(
                                  PoolException.Reason.UNKNOWN_ID,
                                  "no schedule is named " + Check.show(name)));
              return firings
                  .fire(List.of(firings.of(row, row.number("now"), row.number("next_at"), 0, "")))
                  .map(made -> made.stream().findAny());
            });
  }

  public Future<List<ScheduleStatus>> statuses() {
    return readAll(Role.BULK).map(rows -> rows.stream().map(this::toStatus).toList());
  }

  private ScheduleStatus toStatus(Row row) {
    boolean live =
        declared.containsKey(row.text("name"))
            || row.number("now") - row.number("seen_at") < silenceMs;
    return new ScheduleStatus(
        row.text("name"),
        new JsonObject(row.text("task")).getString("type"),
        new JsonObject(row.text("timing")),
        live ? Instant.ofEpochMilli(row.number("next_at")) : null,
        row.has("last_at") ? Instant.ofEpochMilli(row.number("last_at")) : null,
        row.textOrNull("id"),
        row.has("state") ? Records.stateOf(row, row.has("reason")) : null,
        row.number("skipped"),
        row.has("skipped_at") ? Instant.ofEpochMilli(row.number("skipped_at")) : null,
        row.textOrNull("skip_reason"));
  }

  private Future<List<Row>> readAll(Role role) {
    return table.insist(role, table.statementWhere(Sql.SCHEDULES, "true", List.of()));
  }

  private Future<List<Row>> read(Role role, List<String> names) {
    return table.insist(
        role,
        table.statementWhere(
            Sql.SCHEDULES,
            "(name IN (SELECT value->>0 FROM {rows of $2})) IS TRUE",
            List.of(Firings.names(names.stream()))));
  }
}
