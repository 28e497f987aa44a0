package dev.tidepool.core;

import dev.tidepool.api.TaskAction;
import dev.tidepool.api.TaskDetails;
import dev.tidepool.api.TaskFilter;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.Tasks;
import dev.tidepool.util.RecordJson;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One question to one place that has tasks: the store, or a node's memory. A place numbers its
 * tasks in the order in which it accepted them, and a query covers those in a range of numbers.
 *
 * @param action if given, only the tasks that allow it match
 * @param after the range begins above this number; for groups, how many to skip
 * @param upTo the range ends with this number
 * @param most how many tasks or groups to take
 */
public record Query(
    Kind kind, Filter filter, @Nullable TaskAction action, long after, long upTo, int most) {
  /** The most characters of a payload or result that are shown. */
  public static final int LONGEST_SHOWN = 1 << 20;

  /** The same of an error in a list. */
  public static final int LONGEST_LISTED = 300;

  public enum Kind {
    /** The tasks, newest first. */
    LIST,
    /** The same with their payloads, options, results and errors. */
    SHOW,
    /** The count for each state, and the highest number that matched. */
    COUNT,
    /** The dead tasks in groups, largest first. */
    GROUP,
    /** How many the action changed, and the number to go on after; -1 if no more match. */
    APPLY
  }

  /** A {@link TaskFilter}, in which null matches all. */
  public record Filter(
      @Nullable String id,
      TaskStatus.@Nullable State state,
      @Nullable String type,
      @Nullable String key,
      @Nullable String error,
      @Nullable String group,
      @Nullable Long since,
      @Nullable Long until,
      @Nullable Boolean durable) {
    public static Filter of(TaskFilter filter) {
      return RecordJson.read(filter.toJson(), Filter.class);
    }
  }

  public record Numbered(long number, TaskDetails task) {}

  /** Each kind of query fills in its own parts. */
  public record Answer(
      List<Numbered> tasks,
      Map<TaskStatus.State, Long> counts,
      List<Tasks.ErrorGroup> groups,
      long changed,
      long last) {
    public static final Answer NOTHING = applied(0, -1);

    public static Answer listed(List<Numbered> tasks) {
      return new Answer(tasks, Map.of(), List.of(), 0, -1);
    }

    public static Answer counted(Map<TaskStatus.State, Long> counts, long last) {
      return new Answer(List.of(), counts, List.of(), 0, last);
    }

    public static Answer applied(long changed, long last) {
      return new Answer(List.of(), Map.of(), List.of(), changed, last);
    }
  }

  public static String tooLarge(long size) {
    return "(too large to show: " + size + " characters or more)";
  }
}
