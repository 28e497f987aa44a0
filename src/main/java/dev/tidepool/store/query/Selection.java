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
   * What errors of one kind differ in: a UUID, a hexadecimal id, or a number that is no status
   * code. The statement {@code errors} masks the same part of an error as {@link #matching} does.
   */
  static final String VARYING =
      "(?i)[0-9a-f]{8}-[0-9a-f-]{27}|(?<![0-9a-z])(?=[a-f]*[0-9])(?:0x[0-9a-f]+|[0-9a-f]{6,})(?![0-9a-z])"
          + "|(?<![0-9]|(?:http|status|code|state|errno)[^0-9a-z]{0,3})[0-9]+";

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
        .and("seq > ?", query.after() > 0 ? query.after() : null)
        .and("seq <= ?", query.upTo() < Long.MAX_VALUE - 1 ? query.upTo() : null);
  }

  Selection matching(Query.Filter filter) {
    if (filter.id() != null) {
      withId(filter.id());
    }
    if (filter.error() != null) {
      String pattern = table.escape(filter.error()).replaceAll("[!%_]", "!$0").replace('*', '%');
      and("state <> 'succeeded' AND lower(outcome) LIKE lower(?) ESCAPE '!'", "%" + pattern + "%");
    }
    if (filter.group() != null) {
      parameters.add(VARYING);
      and(
          "state = 'dead' AND type || ' ' || substr(regexp_replace(substr(coalesce(outcome, ''), 1, 400), $"
              + (parameters.size() + 1)
              + ", '*', 'g'), 1, 200) = ?",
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
