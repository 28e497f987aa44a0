package dev.tidepool.store;

import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskDetails;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Check;
import dev.tidepool.internal.PoolService;
import dev.tidepool.internal.TaskJson;
import dev.tidepool.internal.TaskQuery;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Table;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.stream.Collectors;

/**
 * Lists, counts and shows stored tasks for an operator, on a connection that no worker waits for.
 * Owned by the pool's context.
 */
record Search(Table table, PoolService service, Records records, Types types) {
  /** What errors of one kind differ in: a UUID, or any number. */
  private static final String VARYING = "[0-9a-f]{8}-[0-9a-f-]{27}|[0-9]+";

  Future<JsonObject> list(TaskQuery query) {
    Selection page =
        new Selection(table, Sql.LIST, (long) query.limit())
            .matching(query.filter())
            .and("seq < ?", query.number("seq", Long.MAX_VALUE));
    return table
        .insist(Role.BULK, page.statement())
        .compose(rows -> describe(rows, (task, row) -> task));
  }

  Future<JsonObject> show(String id) {
    return records
        .runFor(
            id,
            new Selection(table, Sql.SHOW, (long) TaskJson.LONGEST_SHOWN).withId(id).statement())
        .compose(rows -> describe(rows, Search::addDetails));
  }

  Future<JsonObject> count(JsonObject filter) {
    return table
        .insist(Role.BULK, new Selection(table, Sql.COUNT_MATCHES).matching(filter).statement())
        .map(
            rows -> {
              JsonObject counts = new JsonObject();
              for (Row row : rows) {
                String state = Check.label(Records.stateOf(row, row.number("has_reason") == 1));
                counts.put(state, counts.getLong(state, 0L) + row.number("tasks"));
              }
              return counts;
            });
  }

  Future<JsonArray> errors(JsonObject filter) {
    return table
        .insist(Role.BULK, new Selection(table, Sql.ERRORS, VARYING).matching(filter).statement())
        .map(
            rows ->
                new JsonArray(
                    rows.stream()
                        .map(
                            row ->
                                JsonObject.of(
                                    "type",
                                    row.text("type"),
                                    "error",
                                    row.text("error"),
                                    "count",
                                    row.number("tasks")))
                        .toList()));
  }

  private Future<JsonObject> describe(
      List<Row> rows, BiFunction<JsonObject, Row, JsonObject> finish) {
    List<String> keys =
        rows.stream()
            .filter(row -> row.text("state").equals("blocked") && row.has("key"))
            .map(row -> row.text("key"))
            .distinct()
            .toList();
    return (keys.isEmpty()
            ? Future.succeededFuture(List.<Row>of())
            : table.run(Role.LOOKUPS, Sql.HOLDERS, new JsonArray(keys)))
        .map(
            found -> {
              Map<String, String> holders =
                  found.stream()
                      .collect(
                          Collectors.toMap(row -> row.text("key"), Ids::of, (one, other) -> one));
              return JsonObject.of(
                  "tasks",
                  new JsonArray(
                      rows.stream().map(row -> finish.apply(summary(row, holders), row)).toList()));
            });
  }

  private JsonObject summary(Row row, Map<String, String> holders) {
    TaskStatus status = Records.toStatus(row);
    boolean ended = status.state().compareTo(TaskStatus.State.RUNNING) > 0;
    String key = row.textOrNull("key");
    JsonObject task =
        TaskJson.summary(
            status,
            true,
            key,
            row.textOrNull("node"),
            row.number("created_at"),
            ended
                ? Objects.requireNonNullElse(row.numberOrNull("changed_at"), row.number("now"))
                : null,
            ended ? null : row.textOrNull("outcome"));
    if (status.state() == TaskStatus.State.QUEUED) {
      TaskDetails.Cause cause = cause(row);
      task.put(
          "waiting",
          TaskJson.waiting(
              service,
              status.type(),
              cause,
              row.number("run_at"),
              cause == TaskDetails.Cause.KEY ? holders.get(key) : null));
    }
    return task.put("position", JsonObject.of("seq", row.number("seq")));
  }

  private TaskDetails.Cause cause(Row row) {
    String type = row.text("type");
    if (row.text("state").equals("blocked")) {
      return TaskDetails.Cause.KEY;
    } else if (row.text("state").equals("delayed") && row.number("run_at") > row.number("now")) {
      return row.number("attempts") > 0 ? TaskDetails.Cause.BACKOFF : TaskDetails.Cause.DELAY;
    } else if (service.types.isPaused(type)) {
      return TaskDetails.Cause.PAUSED;
    } else if (!types.isRegistered(type)) {
      return TaskDetails.Cause.UNREGISTERED;
    }
    return service.types.has(type) && service.totals().state() == PoolStats.State.PAUSED
        ? TaskDetails.Cause.PAUSED
        : TaskDetails.Cause.LIMIT;
  }

  private static JsonObject addDetails(JsonObject task, Row row) {
    Object options =
        Objects.requireNonNullElse(Records.decode(row.textOrNull("options")), new JsonObject());
    if (options instanceof JsonObject json) {
      json.mergeIn(
          JsonObject.of(
              "priority",
              row.number("priority"),
              "deadlineMs",
              json.getValue("deadlineMs", row.numberOrNull("deadline_ms")),
              "headers",
              Records.decode(row.textOrNull("headers"))));
      json.getMap().values().removeIf(value -> value == null || value.equals(0L));
    }
    // The column keeps its end, so its first line may be cut.
    List<Object> errors =
        new ArrayList<>(
            Objects.requireNonNullElse(row.textOrNull("errors"), "")
                .lines()
                .map(Records::decode)
                .filter(JsonObject.class::isInstance)
                .toList());
    if (row.text("state").equals("dead") && row.has("outcome") && errors.isEmpty()) {
      // It died in format 1, or of its deadline before any attempt.
      errors.add(
          JsonObject.of(
              "error",
              row.text("outcome"),
              "stack",
              new JsonArray(),
              "causes",
              new JsonArray(),
              "attempt",
              row.number("attempts"),
              "time",
              task.getLong("endedAt")));
    }
    return task.put(
            "payload",
            row.has("payload")
                ? Records.decode(row.text("payload"))
                : TaskJson.tooLarge(row.number("bytes")))
        .put("options", options)
        .put("result", Records.toStatus(row).result())
        .put("crashes", row.number("crashes"))
        .put("errors", new JsonArray(errors));
  }
}
