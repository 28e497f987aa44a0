package dev.tidepool.store.query;

import dev.tidepool.api.TaskAction;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.core.Query;
import dev.tidepool.store.db.Ids;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Statement;
import dev.tidepool.store.db.Table;
import dev.tidepool.store.db.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A statement's condition on tasks. Users' text is only ever a parameter of it. */
final class Selection {
  /**
   * What errors of one kind differ in. A number may be a status or an error code, so it counts only
   * where it clearly is none. Both databases read this pattern alike.
   */
  static final String VARYING =
      "(?i)"
          + String.join(
              "|",
              // A UUID, or a long hexadecimal id.
              "[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f-]{22}",
              "(?<![0-9a-z])(?=[a-f]*[0-9])(?=[0-9]*[a-f])[0-9a-f]{10,}(?![0-9a-z])",
              // A point in time, or a duration.
              "[0-9]{4}-[0-9]{2}-[0-9]{2}[t ][0-9:.]{5,18}",
              "(?<![0-9a-z.])[0-9]+(?:[.][0-9]+)?(?= ?(?:ms|milliseconds|seconds)(?![a-z]))",
              // The number of a thing.
              "(?<=(?:[^a-z]id|order|user|customer|account|tenant|invoice|payment|item|product|row|record|task|job)[ #:=_/'()-]{1,3})[0-9]+(?![0-9a-z])");

  /** As the statement {@code errors} has it. */
  private static final String ERROR =
      "coalesce(outcome, '') || coalesce('; caused by ' || cause, '')";

  private static final String FAILED =
      "(state = 'dead' OR (state = 'claimed' AND cancelled = 0 AND reason IS NOT NULL))";
  private static final String OPEN_CLAIM = "state = 'claimed' AND cancelled = 0 AND reason IS NULL";
  private static final String QUEUED =
      "(state = 'ready' OR state = 'delayed' OR state = 'blocked' OR ("
          + OPEN_CLAIM
          + " AND waits IS NOT NULL))";
  private static final String RUNNING = "(" + OPEN_CLAIM + " AND waits IS NULL)";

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

  Selection matching(Query query) {
    if (query.action() != null) {
      and(allows(query.action()));
    }
    return matching(query.filter())
        .and("seq <= ?", query.upTo() < Long.MAX_VALUE - 1 ? query.upTo() : null);
  }

  Selection matching(Query.Filter filter) {
    if (filter.id() != null) {
      withId(filter.id());
    }
    String error = filter.errorPattern();
    if (error != null) {
      String pattern = table.escape(error).replaceAll("[!%_]", "!$0").replace('*', '%');
      String text =
          error.contains(" ")
              ? "regexp_replace(" + ERROR + ", '" + Query.BLANKS + "', ' ', 'g')"
              : ERROR;
      and(
          "state <> 'succeeded' AND CASE WHEN outcome IS NOT NULL THEN lower("
              + text
              + ") END LIKE lower(?) ESCAPE '!'",
          "%" + pattern + "%");
    }
    if (filter.group() != null) {
      parameters.add(VARYING);
      and(
          "state = 'dead' AND type || ' ' || md5(regexp_replace("
              + ERROR
              + ", $"
              + (parameters.size() + 1)
              + ", '*', 'g')) = ?",
          filter.group());
    }
    return and(inState(filter.state()))
        .and("type = ?", filter.type())
        .and("key = ?", filter.key())
        .and("created_at >= ?", filter.since())
        .and("created_at < ?", filter.until());
  }

  private static String inState(TaskStatus.@Nullable State state) {
    return state == null
        ? "true"
        : switch (state) {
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

  /**
   * Those that allow the action and are still in that state, of rows that are found by their
   * numbers. No index of a state should tempt a planner from those.
   */
  Selection stillAllowing(TaskAction action, TaskStatus.@Nullable State state) {
    return and("CASE WHEN " + allows(action) + " AND " + inState(state) + " THEN 1 END = 1");
  }

  private static String allows(TaskAction action) {
    return switch (action) {
      case RETRY, DISCARD -> "state = 'dead'";
      case CANCEL -> "(" + QUEUED + " OR " + RUNNING + ")";
      case RUN_NOW -> "(state = 'delayed' OR (state = 'blocked' AND run_at > tidepool_now()))";
    };
  }

  Selection notRetriedSince(long createdAt) {
    return and("created_at <= ?", createdAt);
  }

  Selection withSeqs(List<Long> seqs) {
    return and(
        seqs.stream().map(String::valueOf).collect(Collectors.joining(", ", "seq IN (", ")")));
  }

  /**
   * The condition has a {@code ?} for the value, and null lifts it. No row has text that cannot be
   * stored.
   */
  private Selection and(String condition, @Nullable Object value) {
    if (value == null) {
      return this;
    } else if (value instanceof String text && !Text.isStorable(text)) {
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
