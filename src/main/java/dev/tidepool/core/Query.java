package dev.tidepool.core;

import dev.tidepool.api.TaskAction;
import dev.tidepool.api.TaskDetails;
import dev.tidepool.api.TaskFilter;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.Tasks;
import dev.tidepool.json.RecordJson;
import dev.tidepool.util.Failures;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One question to one place that has tasks: the store, or a node's memory. A place numbers its
 * tasks in the order in which it accepted them, and a list goes by those numbers.
 *
 * @param action if given, only the tasks that allow it match
 * @param plan the name under which a place keeps the tasks that it has counted for a bulk action
 * @param after how many groups, or parts of a plan, to skip
 * @param upTo a list begins with this number
 * @param most how many tasks or groups to take
 */
public record Query(
    Kind kind,
    Filter filter,
    @Nullable TaskAction action,
    @Nullable String plan,
    long after,
    long upTo,
    int most) {
  /** The tasks in one part of a plan. */
  public static final int PART = 1_000;

  /** The most characters of a payload that are shown. */
  public static final int LONGEST_SHOWN = 1 << 20;

  /** The same of an error in a list. */
  public static final int LONGEST_LISTED = 300;

  /** A search for an error takes any run of these for one space, as a page shows them. */
  public static final String BLANKS = "[ \t\r\n]+";

  public enum Kind {
    /** The tasks, newest first. */
    LIST,
    /** The same with their payloads, options, results and errors. */
    SHOW,
    /** The count for each state. With a plan, the place keeps which tasks those were. */
    COUNT,
    /** The dead tasks in groups, largest first. */
    GROUP,
    /** How many the action changed, of the task with an id or of one part of a plan. */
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

    /** The error that is looked for, as it may be copied from a list: a cut stands for any text. */
    public @Nullable String errorPattern() {
      return error == null
          ? null
          : error.replaceAll(BLANKS, " ").replaceFirst(Pattern.quote(Failures.CUT) + "$", "");
    }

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
      long changed) {
    public static final Answer NOTHING = applied(0);

    public static Answer listed(List<Numbered> tasks) {
      return new Answer(tasks, Map.of(), List.of(), 0);
    }

    public static Answer counted(Map<TaskStatus.State, Long> counts) {
      return new Answer(List.of(), counts, List.of(), 0);
    }

    public static Answer applied(long changed) {
      return new Answer(List.of(), Map.of(), List.of(), changed);
    }
  }

  public static IllegalArgumentException forgottenPlan() {
    return new IllegalArgumentException(
        "the tasks that were counted are no longer known, so count them again");
  }

  public static String tooLarge(long size) {
    return "(too large to show: " + size + " characters or more)";
  }
}
