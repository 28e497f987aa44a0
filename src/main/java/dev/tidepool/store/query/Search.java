package dev.tidepool.store.query;

import static java.util.Objects.requireNonNullElse;

import dev.tidepool.api.TaskDetails;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.Tasks;
import dev.tidepool.core.Description;
import dev.tidepool.core.Query;
import dev.tidepool.json.RecordJson;
import dev.tidepool.pool.Pool;
import dev.tidepool.store.claim.Types;
import dev.tidepool.store.db.Ids;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Table;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Lists, counts and shows stored tasks for an operator, on a connection that no worker waits for.
 * Owned by the pool's context.
 */
public record Search(Table table, Pool pool, Records records, Types types) {
  public Future<Query.Answer> list(Query query) {
    return table
        .insist(
            Role.BULK,
            new Selection(table, Sql.LIST, (long) query.most()).matching(query).statement())
        .compose(rows -> describe(rows, false));
  }

  public Future<Query.Answer> show(String id) {
    return records
        .runFor(
            id, new Selection(table, Sql.SHOW, (long) Query.LONGEST_SHOWN).withId(id).statement())
        .compose(rows -> describe(rows, true));
  }

  public Future<Query.Answer> count(Query query) {
    return table
        .insist(Role.BULK, new Selection(table, Sql.COUNT_MATCHES).matching(query).statement())
        .map(
            rows ->
                Query.Answer.counted(
                    rows.stream()
                        .collect(
                            Collectors.groupingBy(
                                row -> Records.stateOf(row, row.number("has_reason") == 1),
                                Collectors.summingLong(row -> row.number("tasks"))))));
  }

  public Future<Query.Answer> groups(Query query) {
    return table
        .insist(
            Role.BULK,
            new Selection(table, Sql.ERRORS, Selection.VARYING, (long) query.most(), query.after())
                .matching(query.filter())
                .statement())
        .map(
            rows ->
                new Query.Answer(
                    List.of(), Map.of(), rows.stream().map(Search::group).toList(), 0));
  }

  private static Tasks.ErrorGroup group(Row row) {
    String type = row.text("type");
    return new Tasks.ErrorGroup(
        type + " " + row.text("digest"), type, row.text("error"), row.number("tasks"));
  }

  private Future<Query.Answer> describe(List<Row> rows, boolean whole) {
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
              return Query.Answer.listed(
                  rows.stream()
                      .map(
                          row ->
                              new Query.Numbered(row.number("seq"), describe(row, holders, whole)))
                      .toList());
            });
  }

  private TaskDetails describe(Row row, Map<String, String> holders, boolean whole) {
    TaskStatus status = Records.toStatus(row);
    String key = row.textOrNull("key");
    long changedAt = requireNonNullElse(row.numberOrNull("changed_at"), row.number("now"));
    Description task =
        new Description(
            status,
            true,
            key,
            row.textOrNull("node"),
            (int) row.number("crashes"),
            Instant.ofEpochMilli(row.number("created_at")),
            Instant.ofEpochMilli(changedAt),
            row.text("state").equals("claimed"),
            Records.runningMs(row) >= pool.options.getStuckAfterMs(),
            status.hasEnded() || row.has("unfit_since") ? null : row.textOrNull("outcome"),
            status.state() == TaskStatus.State.QUEUED ? waiting(row, holders.get(key)) : null);
    if (!whole) {
      return task.forList();
    }
    Object payload =
        row.has("payload")
            ? Records.decode(row.text("payload"))
            : Query.tooLarge(row.number("bytes"));
    return task.whole(payload, options(row), status.result(), errors(row, changedAt));
  }

  private TaskDetails.Wait waiting(Row row, @Nullable String holder) {
    if (Records.decode(row.textOrNull("waits")) instanceof JsonObject onItsNode) {
      return RecordJson.read(onItsNode, TaskDetails.Wait.class);
    } else if (row.has("unfit_since") && types.isRegistered(row.text("type"))) {
      return new TaskDetails.Wait(
          TaskDetails.Cause.UNFIT,
          "it waits for another node, since " + row.textOrNull("outcome"),
          null,
          null);
    }
    return pool.inspector.explainStored(
        row.text("type"), cause(row), Instant.ofEpochMilli(row.number("run_at")), holder);
  }

  private TaskDetails.Cause cause(Row row) {
    if (row.text("state").equals("blocked")) {
      return TaskDetails.Cause.KEY;
    } else if (row.text("state").equals("delayed") && row.number("run_at") > row.number("now")) {
      return row.number("attempts") > 0 ? TaskDetails.Cause.BACKOFF : TaskDetails.Cause.DELAY;
    }
    String type = row.text("type");
    return types.isRegistered(type) || pool.scheduler.overridesOf(type).paused()
        ? TaskDetails.Cause.LIMIT
        : TaskDetails.Cause.UNREGISTERED;
  }

  private static JsonObject options(Row row) {
    JsonObject json =
        Records.decode(row.textOrNull("options")) instanceof JsonObject stored
            ? stored
            : new JsonObject();
    json.put("priority", row.number("priority"))
        .put("tenant", json.getValue("tenant", row.textOrNull("tenant")))
        .put("deadlineMs", json.getValue("deadlineMs", row.numberOrNull("deadline_ms")))
        .put("headers", Records.decode(row.textOrNull("headers")));
    json.getMap().values().removeIf(value -> value == null || value.equals(0L));
    return json;
  }

  private static List<JsonObject> errors(Row row, long changedAt) {
    // The column keeps its end, so its first line may be cut.
    List<JsonObject> errors =
        requireNonNullElse(row.textOrNull("errors"), "")
            .lines()
            .map(Records::decode)
            .filter(JsonObject.class::isInstance)
            .map(JsonObject.class::cast)
            .toList();
    if (row.text("state").equals("dead") && row.has("outcome") && errors.isEmpty()) {
      // It died in format 1, or of its deadline before any attempt.
      errors =
          List.of(
              JsonObject.of(
                  "error",
                  row.text("outcome"),
                  "attempt",
                  row.number("attempts"),
                  "time",
                  changedAt));
    }
    return errors;
  }
}
