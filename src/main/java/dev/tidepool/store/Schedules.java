package dev.tidepool.store;

import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.HOURS;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.internal.Check;
import dev.tidepool.internal.PoolService;
import dev.tidepool.internal.Submission;
import dev.tidepool.store.Encoder.Encoded;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Table;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Fires the schedules that this node has declared. A firing is one transaction that names the time
 * it was due, so of nodes that try together only the first makes a task. Owned by the pool's
 * context.
 */
final class Schedules {
  private static final long FORGOTTEN_AFTER_MS = DAYS.toMillis(7);

  private final Table table;
  private final PoolService service;
  private final Encoder encoder;
  private final Runnable fired;

  /** A node that has not named a schedule for this long no longer declares it. */
  private final long silenceMs;

  private final Set<String> declared = new HashSet<>();

  /** Not at once: after a long stop, the schedules are about to be declared again. */
  private long forgetAt = System.nanoTime() + HOURS.toNanos(1);

  private boolean busy;
  private boolean askedMeanwhile;

  private Runnable cancelTimer = () -> {};

  Schedules(Table table, PoolService service, Encoder encoder, long leaseMs, Runnable fired) {
    this.table = table;
    this.service = service;
    this.encoder = encoder;
    this.fired = fired;
    silenceMs = leaseMs;
  }

  /** On any thread: the task as a message. Throws for one that could not be stored. */
  JsonObject describe(NewTask task) {
    TaskOptions options = task.options();
    if (options.getId() != null) {
      throw Check.invalid(
          "id", "left out of a schedule's task, since each firing has its own", options.getId());
    }
    encoder.encode(List.of(task));
    JsonObject message =
        Encoder.withoutOrder(options)
            .mergeIn(
                JsonObject.of(
                    "type",
                    task.type(),
                    "payload",
                    task.payload().copy(),
                    "key",
                    options.getKey(),
                    "priority",
                    options.getPriority(),
                    "delayMs",
                    options.getDelayMs()))
            .put(
                "headers",
                options.getHeaders().isEmpty()
                    ? null
                    : new JsonObject(new TreeMap<>(options.getHeaders())));
    message.getMap().values().removeIf(Objects::isNull);
    return message;
  }

  /** The next firing moves only if the timing has changed. */
  Future<Void> declare(String name, Schedule when, JsonObject task) {
    return table
        .insist(Role.LOOKUPS, table.statement(Sql.NOW))
        .map(rows -> rows.get(0).number("now"))
        .compose(
            now ->
                table.insist(
                    Role.LOOKUPS,
                    table.statement(
                        Sql.DECLARE,
                        name,
                        when.toJson().encode(),
                        table.json(task),
                        when.next(now, now))))
        .onSuccess(
            written -> {
              declared.add(name);
              check();
            })
        .mapEmpty();
  }

  void check() {
    if (System.nanoTime() - forgetAt > 0) {
      forgetAt += HOURS.toNanos(1);
      table.run(Role.LOOKUPS, Sql.FORGET_SCHEDULES, FORGOTTEN_AFTER_MS);
    }
    askedMeanwhile = busy;
    if (busy || declared.isEmpty() || service.isDraining()) {
      return;
    }
    busy = true;
    read()
        .compose(
            rows -> {
              List<Row> own =
                  rows.stream().filter(row -> declared.contains(row.text("name"))).toList();
              long soonestMs =
                  own.stream()
                      .mapToLong(row -> row.number("next_at") - row.number("now"))
                      .filter(ms -> ms > 0)
                      .min()
                      .orElse(Check.MAX_MS);
              cancelTimer.run();
              cancelTimer = service.home.after(Math.min(soonestMs, silenceMs), this::check);
              return Future.join(
                  own.stream()
                      .map(row -> Future.succeededFuture(row).compose(this::tend))
                      .toList());
            })
        .onComplete(
            (tended, failure) -> {
              busy = false;
              if (failure != null) {
                Reports.failure(service, failure);
              } else if (askedMeanwhile || tended.list().contains(true)) {
                check();
              }
            });
  }

  /** Gives whether it was due. All firings that were missed make one task. */
  private Future<Boolean> tend(Row row) {
    long due = row.number("next_at");
    long now = row.number("now");
    if (due <= now) {
      return fire(row, due, Schedule.fromJson(new JsonObject(row.text("timing"))).next(due, now))
          .map(true);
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
  private Future<Optional<String>> fire(Row row, long time, long nextAt) {
    String name = row.text("name");
    String id = name + "@" + Instant.ofEpochMilli(time);
    Submission stored = Submission.parse(new JsonObject(row.text("task")), false);
    TaskOptions options = stored.options().setId(id);
    // A key of its own also keeps an old task that is retried by hand from running beside a new
    // one.
    if (service.types.withDefaults(options).getKey() == null) {
      options.setKey("schedule " + name);
    }
    Encoded task =
        encoder
            .encode(
                List.of(
                    new NewTask(
                        Objects.requireNonNull(options.getType()), stored.payload(), options)))
            .get(0);
    List<@Nullable Object> values = new ArrayList<>(List.of(name, row.number("next_at")));
    task.values().forEach(values::add);
    return table
        .insist(
            Role.LOOKUPS,
            table.statement(Sql.LOCK_SCHEDULE, name),
            table.statement(Sql.FIRE, values.toArray()),
            table.statement(Sql.ADVANCE, name, row.number("next_at"), nextAt, id))
        .onSuccess(inserted -> fired.run())
        .map(inserted -> inserted.stream().findAny().map(Ids::of));
  }

  /** Twice, since a firing or a new declaration that comes between makes a try do nothing. */
  Future<String> runNow(String name) {
    return fireNow(name)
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
              return fire(row, row.number("now"), row.number("next_at"));
            });
  }

  Future<List<ScheduleStatus>> statuses() {
    return read().map(rows -> rows.stream().map(this::toStatus).toList());
  }

  private ScheduleStatus toStatus(Row row) {
    boolean live =
        declared.contains(row.text("name"))
            || row.number("now") - row.number("seen_at") < silenceMs;
    return new ScheduleStatus(
        row.text("name"),
        new JsonObject(row.text("task")).getString("type"),
        new JsonObject(row.text("timing")),
        live ? Instant.ofEpochMilli(row.number("next_at")) : null,
        row.has("last_at") ? Instant.ofEpochMilli(row.number("last_at")) : null,
        row.textOrNull("id"),
        row.has("state") ? Records.stateOf(row, row.has("reason")) : null);
  }

  private Future<List<Row>> read() {
    return table.insist(Role.LOOKUPS, table.statement(Sql.SCHEDULES));
  }
}
