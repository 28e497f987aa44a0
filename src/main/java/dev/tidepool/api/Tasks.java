package dev.tidepool.api;

import io.vertx.core.Future;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Finds, explains and repairs a pool's tasks: in its store, and in the memory of every node of its
 * cluster. Safe on any thread.
 */
public interface Tasks {
  /**
   * Up to 50 tasks, newest first.
   *
   * @param tasks without their payloads, options, results and errors
   * @param next what to ask for the next page with; null on the last
   * @param problems for each store or node that did not answer, why; its tasks are missing
   */
  record Page(List<TaskDetails> tasks, @Nullable String next, List<String> problems) {}

  /**
   * Dead tasks of one type whose errors differ only in their ids and numbers.
   *
   * @param id for {@link TaskFilter#setGroup}, which selects exactly these
   * @param type their type
   * @param error with {@code *} for each id or number, other than a status code
   * @param count how many they are
   */
  record ErrorGroup(String id, String type, String error, long count) {}

  /**
   * An action that has been counted and not yet done.
   *
   * @param count how many tasks it would change
   * @param confirm does it in batches, to no more tasks than that and to none that came later, and
   *     gives how many it changed
   */
  record BulkAction(long count, Supplier<Future<Long>> confirm) {}

  /** All about one task. */
  Future<Optional<TaskDetails>> find(String id);

  /** The first page for null, or the one that an earlier page named as its next. */
  Future<Page> list(TaskFilter filter, @Nullable String page);

  /** How many tasks match, in each state. It fails if a store or node does not answer. */
  Future<Map<TaskStatus.State, Long>> count(TaskFilter filter);

  /** The 100 largest groups of the dead tasks that match, largest first. */
  default Future<List<ErrorGroup>> errors(TaskFilter filter) {
    return errors(filter, 0);
  }

  /** The next 100, after so many. */
  Future<List<ErrorGroup>> errors(TaskFilter filter, int skipped);

  /** Does it to one task. Gives false if there is no such task in a state that allows it. */
  Future<Boolean> apply(TaskAction action, String id);

  /** Counts the tasks that match and are in a state that allows it, and changes none yet. */
  Future<BulkAction> prepare(TaskAction action, TaskFilter filter);
}
