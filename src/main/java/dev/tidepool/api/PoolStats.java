package dev.tidepool.api;

import dev.tidepool.json.RecordJson;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One consistent view of a pool: {@code workers == active + sleeping}, and {@code accepted ==
 * succeeded + failed + cancelled + released + queued + running}. Rates and times cover the last
 * full {@code statsIntervalMs}.
 *
 * @param pool the pool's name
 * @param node the cluster's id for this node, or one made up for this process
 * @param state whether it accepts and starts tasks
 * @param workers all that run or are about to
 * @param active workers that run a task or are on their way to one
 * @param sleeping workers without a task
 * @param stuck active workers whose task has outrun {@code stuckAfterMs} or ignores its interrupt
 * @param minWorkers the present minimum
 * @param maxWorkers the present maximum
 * @param limit how many tasks may run at once now: the sum over the downstreams that have work
 * @param limitReason the latest news of any type's limit
 * @param queued tasks that wait for a worker, a key or a delay
 * @param running tasks of active workers that have no outcome yet; a timed-out one has
 * @param accepted tasks taken in since the start, as the following totals are
 * @param succeeded tasks that returned
 * @param failed tasks that threw, ran out of time or were dropped by the close
 * @param cancelled tasks that were cancelled, removed or cleared
 * @param rejected submissions that were refused, malformed ones included
 * @param retried attempts that led to another
 * @param released stored tasks that went back to their store, to be claimed again
 * @param rate attempts finished a second
 * @param waitMs from when a task could run to its start
 * @param runMs the length of an attempt
 * @param oldestWaitMs how long the oldest task that could run has waited, stored ones included
 * @param types the counts for each type, and {@code default} for tasks without one
 * @param downstreams those that types name, or were found to share; any other type is its own
 * @param stored null without a store
 */
public record PoolStats(
    String pool,
    String node,
    State state,
    int workers,
    int active,
    int sleeping,
    int stuck,
    int minWorkers,
    int maxWorkers,
    int limit,
    String limitReason,
    int queued,
    int running,
    long accepted,
    long succeeded,
    long failed,
    long cancelled,
    long rejected,
    long retried,
    long released,
    double rate,
    Times waitMs,
    Times runMs,
    double oldestWaitMs,
    Map<String, Type> types,
    Map<String, Downstream> downstreams,
    @Nullable Stored stored) {

  /**
   * The tasks in the store, of all nodes, at the last count. It is drained when none is waiting or
   * claimed.
   *
   * @param waiting tasks that no node has, due or not
   * @param claimed tasks that a node has
   * @param dead tasks that have failed for good
   * @param due those of the waiting that a node could claim now
   * @param oldestWaitMs how long the oldest of those had waited
   * @param types up to 1,000 of the types that have such tasks or are paused
   * @param countedAt when, in epoch milliseconds
   * @param failure why the store cannot be used just now; null if it can
   */
  public record Stored(
      long waiting,
      long claimed,
      long dead,
      long due,
      long oldestWaitMs,
      Map<String, Backlog> types,
      long countedAt,
      @Nullable String failure) {}

  /**
   * One type's tasks in the store.
   *
   * @param due tasks that a node could claim now
   * @param notDue tasks that wait for a delay, a backoff or their key
   * @param claimed tasks that a node has
   * @param dead tasks that have failed for good
   * @param unfit waiting tasks that the nodes which claimed them could not read or hold
   * @param oldestWaitMs how long the oldest due task had waited
   * @param registered whether some running node has this type
   * @param paused whether it is paused on all nodes
   */
  public record Backlog(
      long due,
      long notDue,
      long claimed,
      long dead,
      long unfit,
      long oldestWaitMs,
      boolean registered,
      boolean paused) {
    /** Of a type that has no task in the store. */
    public static final Backlog NONE = new Backlog(0, 0, 0, 0, 0, 0, true, false);
  }

  /** Where the pool is in its life. */
  public enum State {

    /** Created, and not yet started. */
    NEW,

    /** Accepts tasks and starts them. */
    RUNNING,

    /** Accepts tasks, and starts none. */
    PAUSED,

    /**
     * Finishes what it has. It accepts more only while its application stops, not once it is
     * closed.
     */
    DRAINING,

    /** Every accepted task has its outcome. */
    CLOSED
  }

  /** Milliseconds; the percentiles are within 7%. */
  public record Times(double mean, double p50, double p99, double max) {}

  /**
   * Tasks a second over about the last five seconds, or the last stats interval if that is longer.
   */
  public record Recent(
      double succeeded, double failed, double rejected, double shed, double throttled) {}

  /**
   * One task type.
   *
   * @param queued tasks that wait
   * @param active bodies that are running
   * @param succeeded as the pool's total of that name, and so are the next three
   * @param failed see above
   * @param cancelled see above
   * @param rejected see above
   * @param shed those of the rejected and the failed that would have missed their deadlines
   * @param throttled attempts that the downstream pushed back
   * @param recent how fast some of those totals have grown of late
   * @param limit how many may run at once now, trials included; on a shared downstream, with the
   *     other types' tasks
   * @param concludedLimit what the limit was, leaving out trials, when the conclusion was drawn
   * @param min the lowest limit, if an operator has set one
   * @param max the highest limit, if an operator has set one
   * @param pace the most starts a second, as set or learnt; infinite for any
   * @param throttledUntil the end of a pause that the downstream has asked for; null without one
   * @param rate attempts finished a second
   * @param waitMs from when a task could run to its start
   * @param runMs the length of an attempt
   * @param oldestWaitMs how long the oldest task that could run has waited, stored ones included
   * @param conclusion what sets the limit, in plain words; it changes only when that does
   * @param holdup why its tasks wait, such as "is at its limit of 8"; null if nothing holds any
   * @param paused whether this type alone is paused
   * @param downstream the name of the one that it shares; null if the type is its own
   * @param outage whether nearly every call fails, so that its retries are put off
   * @param tenants how many tenants have tasks that wait or run
   * @param busiestTenants up to five of them, those with the most tasks first
   */
  public record Type(
      int queued,
      int active,
      long succeeded,
      long failed,
      long cancelled,
      long rejected,
      long shed,
      long throttled,
      Recent recent,
      int limit,
      int concludedLimit,
      @Nullable Integer min,
      @Nullable Integer max,
      double pace,
      @Nullable Instant throttledUntil,
      double rate,
      Times waitMs,
      Times runMs,
      double oldestWaitMs,
      String conclusion,
      @Nullable String holdup,
      boolean paused,
      @Nullable String downstream,
      boolean outage,
      int tenants,
      List<Tenant> busiestTenants) {}

  /**
   * One tenant of one type.
   *
   * @param name as its tasks give it
   * @param active bodies that are running
   * @param queued tasks that wait
   * @param refused tasks that were refused or shed since it last had none
   */
  public record Tenant(String name, int active, int queued, long refused) {}

  /**
   * A downstream that types share. Each type's own figures say what it holds, and what it was
   * refused.
   *
   * @param types all that take its places
   * @param found those of them that do not name it, but were seen to wait in its line
   * @param active bodies that are running
   * @param queued tasks that wait
   * @param limit how many may run at once now, trials included
   * @param concludedLimit what the limit was, leaving out trials, when the conclusion was drawn
   * @param kept the places that the busy types leave for the peaks of the modest ones
   * @param keptFor those modest types
   * @param min the lowest limit, if an operator has set one
   * @param max the highest limit, if an operator has set one
   * @param pace the most starts a second, as learnt; infinite for any
   * @param throttledUntil the end of a pause that it has asked for; null without one
   * @param conclusion what sets the limit, in plain words
   */
  public record Downstream(
      List<String> types,
      List<String> found,
      int active,
      int queued,
      int limit,
      int concludedLimit,
      int kept,
      List<String> keptFor,
      @Nullable Integer min,
      @Nullable Integer max,
      double pace,
      @Nullable Instant throttledUntil,
      String conclusion) {}

  /** The body of {@code pool.stats}. */
  public JsonObject toJson() {
    JsonObject json = RecordJson.write(this);
    json.getMap().remove("stored", null);
    return json;
  }
}
