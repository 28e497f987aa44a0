package dev.tidepool.store;

import dev.tidepool.api.TaskAction;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Check;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Statement;
import dev.tidepool.store.db.Table;
import dev.tidepool.store.db.Text;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A statement's condition on tasks. Users' text is only ever a parameter of it. */
final class Selection {
  private static final String FAILED =
      "(state = 'dead' OR (state = 'claimed' AND cancelled = 0 AND reason IS NOT NULL))";
  private static final String QUEUED =
      "(state = 'ready' OR state = 'delayed' OR state = 'blocked')";
  private static final String RUNNING = "(state = 'claimed' AND cancelled = 0 AND reason IS NULL)";

  private final Table table;
  private final Sql sql;
  private final List<String> conditions = new ArrayList<>(List.of("true"));
  private final List<@Nullable Object> parameters;

  /** The statement's own parameters come first. */
  Selection(Table table, Sql sql, Object... parameters) {
    this.table = table;
    this.sql = sql;
    this.parameters = new ArrayList<>(List.of(parameters));
  }

  /** The filter is a checked {@code TaskFilter}. */
  Selection matching(JsonObject filter) {
    for (Map.Entry<String, Object> term : filter) {
      Object value = term.getValue();
      switch (term.getKey()) {
        case "id" -> withId((String) value);
        case "type" -> and("type = ?", value);
        case "key" -> and("key = ?", value);
        case "since" -> and("created_at >= ?", value);
        case "until" -> and("created_at < ?", value);
        case "state" -> and(inState(value));
        case "error" -> {
          String pattern =
              table.escape((String) value).replaceAll("[!%_]", "!$0").replace('*', '%');
          and(
              "state <> 'succeeded' AND lower(outcome) LIKE lower(?) ESCAPE '!'",
              "%" + pattern + "%");
        }
        default -> {}
      }
    }
    return this;
  }

  private static String inState(Object state) {
    return switch (Check.constant("state", state, TaskStatus.State.values())) {
      case QUEUED -> QUEUED;
      case RUNNING -> RUNNING;
      case SUCCEEDED -> "state = 'succeeded'";
      case FAILED -> FAILED;
      case CANCELLED -> "(state = 'cancelled' OR cancelled = 1)";
    };
  }

  Selection withId(String id) {
    Long seq = Ids.seq(id);
    return seq != null
        ? and("seq = ?", seq)
        : and("seq = (SELECT seq FROM tidepool_task WHERE pool = $1 AND id = ?)", id);
  }

  Selection allowing(TaskAction action) {
    return and(allows(action));
  }

  /**
   * The same, and still in the filter's state, for rows that are found by their numbers. No index
   * of a state should tempt a planner from those.
   */
  Selection stillAllowing(TaskAction action, JsonObject filter) {
    String state = filter.containsKey("state") ? inState(filter.getValue("state")) : "true";
    return and("CASE WHEN " + allows(action) + " AND " + state + " THEN 1 END = 1");
  }

  private static String allows(TaskAction action) {
    return switch (action) {
      case RETRY, DISCARD -> "state = 'dead'";
      case CANCEL -> "(" + QUEUED + " OR " + RUNNING + ")";
      case RUN_NOW -> "(state = 'delayed' OR (state = 'blocked' AND run_at > tidepool_now()))";
    };
  }

  Selection withSeqs(List<Long> seqs) {
    return and(
        seqs.stream().map(String::valueOf).collect(Collectors.joining(", ", "seq IN (", ")")));
  }

  /** The condition has a {@code ?} for the value. No row has text that cannot be stored. */
  Selection and(String condition, Object value) {
    if (value instanceof String text && !Text.isStorable(text)) {
      return and("false");
    }
    parameters.add(value);
    return and(condition.replace("?", "$" + (parameters.size() + 1)));
  }

  private Selection and(String condition) {
    conditions.add(condition);
    return this;
  }

  Statement statement() {
    return table.statementWhere(sql, String.join(" AND ", conditions), parameters);
  }
}
