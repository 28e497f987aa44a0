package dev.tidepool.store.schedule;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.HOURS;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.pool.Pool;
import dev.tidepool.pool.Submission;
import dev.tidepool.store.NewTask;
import dev.tidepool.store.Schedule;
import dev.tidepool.store.ScheduleStatus;
import dev.tidepool.store.db.Reports;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Table;
import dev.tidepool.store.query.Records;
import dev.tidepool.store.write.Encoder;
import dev.tidepool.store.write.Encoder.Encoded;
import dev.tidepool.util.Check;
import dev.tidepool.util.PoolEvent;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Fires the schedules that this node has declared. A firing is one transaction that names the time
 * it was due, so of nodes that try together only the first makes a task. Owned by the pool's
 * context.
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
  private final Runnable fired;

  /** A node that has not named a schedule for this long no longer declares it. */
  private final long silenceMs;

  private record Declaration(Schedule when, JsonObject task) {
    boolean isThatOf(Row row) {
      return when.toJson().equals(new JsonObject(row.text("timing")))
          && task.equals(new JsonObject(row.text("task")));
    }
  }

  private final Map<String, Declaration> declared = new HashMap<>();

  /** Not at once: after a long stop, the schedules are about to be declared again. */
  private long forgetAt = System.nanoTime() + HOURS.toNanos(1);

  /** Completes when the declarations so far are stored, so that a caller need not wait for that. */
  private Future<?> declaring = Future.succeededFuture();

  private boolean busy;
  private boolean askedMeanwhile;

  private Runnable cancelTimer = () -> {};

  public Schedules(Table table, Pool pool, Encoder encoder, long leaseMs, Runnable fired) {
    this.table = table;
    this.pool = pool;
    this.encoder = encoder;
    this.fired = fired;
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
    Declaration own = new Declaration(when, new JsonObject(table.json(task)));
    Future<Void> stored =
        table
            .insist(Role.LOOKUPS, table.statement(Sql.NOW))
            .compose(rows -> write(name, own, rows.get(0).number("now")))
            .onSuccess(
                written -> {
                  declared.put(name, own);
                  check();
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
      table.run(Role.LOOKUPS, Sql.FORGET_SCHEDULES, FORGOTTEN_AFTER_MS);
    }
    askedMeanwhile = busy;
    if (busy || declared.isEmpty() || pool.scheduler.isDraining()) {
      return;
    }
    busy = true;
    read()
        .compose(
            rows -> {
              List<Row> own =
                  rows.stream().filter(row -> declared.containsKey(row.text("name"))).toList();
              long soonestMs =
                  own.stream()
                      .mapToLong(row -> row.number("next_at") - row.number("now"))
                      .filter(ms -> ms > 0)
                      .min()
                      .orElse(Check.MAX_MS);
              cancelTimer.run();
              cancelTimer = pool.home.after(Math.min(soonestMs, silenceMs), this::check);
              return Future.join(
                  own.stream()
                      .map(row -> Future.succeededFuture(row).compose(this::tend))
                      .toList());
            })
        .onComplete(
            (tended, failure) -> {
              busy = false;
              if (failure != null) {
                Reports.failure(pool, failure);
              } else if (askedMeanwhile || tended.list().contains(true)) {
                check();
              }
            });
  }

  /** Gives whether it was due. All firings that were missed make one task. */
  private Future<Boolean> tend(Row row) {
    Declaration own = requireNonNull(declared.get(row.text("name")));
    long due = row.number("next_at");
    long now = row.number("now");
    if (!own.isThatOf(row)) {
      return now - row.number("seen_at") < silenceMs
          ? Future.succeededFuture(false)
          : write(row.text("name"), own, now).map(true);
    } else if (due <= now) {
      int missed = 0;
      for (long at = own.when.next(due, due);
          at <= now && missed < MOST_COUNTED;
          at = own.when.next(at, at)) {
        missed++;
      }
      return fire(row, due, own.when.next(due, now), missed).map(true);
    }
    return now - row.number("seen_at") < silenceMs / 4
        ? Future.succeededFuture(false)
        : table
            .insist(Role.LOOKUPS, table.statement(Sql.TOUCH_SCHEDULE, row.text("name")))
            .map(false);
  }

  /**
   * Gives the task's id, or nothing if the last one has no outcome yet or another node was first.
   */
  private Future<Optional<String>> fire(Row row, long time, long nextAt, int missed) {
    String name = row.text("name");
    String id = name + "@" + Instant.ofEpochMilli(time);
    Submission stored = Submission.parse(new JsonObject(row.text("task")), false);
    TaskOptions options = stored.options().setId(id);
    // A key of its own also keeps an old task that is retried by hand from running beside a new
    // one. It names the type, so that a task of a type that is gone holds up nothing.
    if (pool.types.withDefaults(options).getKey() == null) {
      options.setKey("schedule " + name + " " + stored.type());
    }
    Encoded task =
        encoder.encode(List.of(new NewTask(stored.type(), stored.payload(), options))).get(0);
    List<@Nullable Object> values = new ArrayList<>(List.of(name, row.number("next_at")));
    task.values().forEach(values::add);
    return table
        .insist(
            Role.LOOKUPS,
            table.statement(Sql.LOCK_SCHEDULE, name),
            table.statement(Sql.FIRE, values.toArray()),
            table.statement(
                Sql.ADVANCE,
                name,
                row.number("next_at"),
                nextAt,
                id,
                (long) missed,
                "no node that declares it was running",
                "its last task, " + row.textOrNull("id") + ", had not ended"))
        .map(
            rows -> {
              // The last row is that of ADVANCE, unless another node was first.
              Row after = rows.isEmpty() ? row : rows.get(rows.size() - 1);
              long skipped = after.number("skipped") - row.number("skipped");
              if (skipped > 0) {
                // One line is enough for a schedule that stays stuck.
                boolean isNews = !after.text("skip_reason").equals(row.textOrNull("skip_reason"));
                pool.runtime.report(
                    new PoolEvent(
                        PoolEvent.Kind.SKIPPED,
                        "schedule " + name + " skipped a firing: " + after.text("skip_reason"),
                        Map.of("schedule", name, "firings", skipped),
                        isNews,
                        null));
              }
              fired.run();
              return rows.size() > 1 ? Optional.of(id) : Optional.empty();
            });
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
    return read()
        .compose(
            rows -> {
              Row row =
                  rows.stream()
                      .filter(each -> each.text("name").equals(name))
                      .findAny()
                      .orElseThrow(
                          () ->
                              new PoolException(
                                  PoolException.Reason.UNKNOWN_ID,
                                  "no schedule is named " + Check.show(name)));
              return fire(row, row.number("now"), row.number("next_at"), 0);
            });
  }

  public Future<List<ScheduleStatus>> statuses() {
    return read().map(rows -> rows.stream().map(this::toStatus).toList());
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

  private Future<List<Row>> read() {
    return table.insist(Role.LOOKUPS, table.statement(Sql.SCHEDULES));
  }
}
