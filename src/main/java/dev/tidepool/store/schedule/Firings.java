package dev.tidepool.store.schedule;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.TaskOptions;
import dev.tidepool.json.ExactJson;
import dev.tidepool.pool.Pool;
import dev.tidepool.pool.Submission;
import dev.tidepool.store.NewTask;
import dev.tidepool.store.db.Batcher;
import dev.tidepool.store.db.Fault;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Table;
import dev.tidepool.store.write.Encoder;
import dev.tidepool.store.write.Encoder.Encoded;
import dev.tidepool.util.PoolEvent;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Makes the tasks of schedules, many in one transaction. Each firing names the time at which it was
 * due, so of nodes that try together only the first makes a task. Owned by the pool's context.
 */
record Firings(Table table, Pool pool, Encoder encoder, Runnable fired) {
  /** So that one transaction holds up the node's other enqueues only briefly. */
  private static final int MOST_AT_ONCE = 500;

  /**
   * @param row the schedule as it was read
   * @param values those of the statement {@code fire}
   */
  record Firing(Row row, String id, JsonArray values, long bytes) {
    String name() {
      return row.text("name");
    }
  }

  /** So many earlier firings were missed, for that reason. Throws if the task cannot be stored. */
  Firing of(Row row, long time, long nextAt, int missed, String whyMissed) {
    String name = row.text("name");
    String id = name + "@" + Instant.ofEpochMilli(time);
    Submission stored = Submission.parse(ExactJson.object(row.text("task")), false);
    TaskOptions options = stored.options().setId(id);
    // A key of its own also keeps an old task that is retried by hand from running beside a new
    // one. It names the type, so that a task of a type that is gone holds up nothing.
    if (pool.types.withDefaults(options.getType(), options).getKey() == null) {
      options.setKey("schedule " + name + " " + stored.type());
    }
    Encoded task =
        encoder.encode(List.of(new NewTask(stored.type(), stored.payload(), options))).get(0);
    String whySkipped = "its last task, " + row.textOrNull("id") + ", had not ended";
    return new Firing(
        row,
        id,
        JsonArray.of(name, row.number("next_at"), nextAt, missed, whyMissed, whySkipped)
            .addAll(task.values()),
        task.bytes());
  }

  /**
   * Halves a batch that is large, or has a locked or refused row. A failure is that of one such
   * row.
   */
  Future<?> fireAll(List<Firing> all) {
    boolean fits =
        all.size() <= MOST_AT_ONCE
            && all.stream().mapToLong(Firing::bytes).sum() <= Batcher.MOST_BYTES;
    if (all.size() == 1 || fits) {
      return all.isEmpty()
          ? Future.succeededFuture()
          : fire(all)
              .<Void>mapEmpty()
              .recover(
                  failure ->
                      all.size() == 1 || Fault.of(failure) == Fault.UNAVAILABLE
                          ? Future.failedFuture(failure)
                          : inHalves(all));
    }
    return inHalves(all);
  }

  private Future<Void> inHalves(List<Firing> all) {
    Future<?> first = fireAll(all.subList(0, all.size() / 2));
    return first
        .transform(done -> Future.join(first, fireAll(all.subList(all.size() / 2, all.size()))))
        .mapEmpty();
  }

  /**
   * Gives the ids of the tasks made. One is not if the last has no outcome yet, or another node was
   * first.
   */
  Future<List<String>> fire(List<Firing> batch) {
    JsonArray values = new JsonArray(batch.stream().map(Firing::values).toList());
    Map<String, Firing> byName =
        batch.stream().collect(Collectors.toMap(Firing::name, firing -> firing));
    return buryUnfit(batch)
        .compose(
            buried ->
                table.run(
                    Role.INTAKE,
                    table.statement(Sql.LOCK_SCHEDULE, names(batch.stream().map(Firing::name))),
                    table.statement(Sql.FIRE, values),
                    table.statement(Sql.ADVANCE, values)))
        .map(
            advanced -> {
              List<String> made = new ArrayList<>();
              for (Row after : advanced) {
                Firing firing = requireNonNull(byName.get(after.text("name")));
                reportSkipped(firing.row, after);
                if (firing.id.equals(after.textOrNull("id"))
                    && !firing.id.equals(firing.row.textOrNull("id"))) {
                  made.add(firing.id);
                }
              }
              fired.run();
              return made;
            });
  }

  /** As the statements take them. */
  static JsonArray names(Stream<String> names) {
    return new JsonArray(names.map(JsonArray::of).toList());
  }

  /** A last task that no running node can read would stop its schedule, as after a rollback. */
  private Future<?> buryUnfit(List<Firing> batch) {
    String seqs =
        batch.stream()
            .filter(firing -> firing.row.has("unfit_since"))
            .map(firing -> String.valueOf(firing.row.number("last_task")))
            .collect(Collectors.joining(", "));
    String why = "its schedule fired again before any node could run it: ";
    return seqs.isEmpty()
        ? Future.succeededFuture()
        : table.run(
            Role.INTAKE,
            table.statementWhere(
                Sql.BURY_UNFIT, "seq IN (" + seqs + ")", List.of(0L, why, (long) batch.size())));
  }

  private void reportSkipped(Row before, Row after) {
    long skipped = after.number("skipped") - before.number("skipped");
    if (skipped > 0) {
      String name = after.text("name");
      // One line is enough for a schedule that stays stuck.
      boolean isNews = !after.text("skip_reason").equals(before.textOrNull("skip_reason"));
      pool.runtime.report(
          new PoolEvent(
              PoolEvent.Kind.SKIPPED,
              "schedule " + name + " skipped a firing: " + after.text("skip_reason"),
              Map.of("schedule", name, "firings", skipped),
              isNews,
              null));
    }
  }
}
