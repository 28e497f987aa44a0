package dev.tidepool.api;

import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that is known of a task. In a list, the last four components are left empty.
 *
 * @param id its id
 * @param type its type
 * @param state where it stands
 * @param durable whether it is in the store
 * @param key null if it has none
 * @param node the one that has it or last ran it; null if none has
 * @param attempts how many have started
 * @param crashes how often a node has died while it had this task
 * @param createdAt when it was accepted, or last retried by hand
 * @param endedAt null until it has its outcome
 * @param stillRunning whether it timed out or was cancelled, and its body has not yet returned
 * @param stuck whether its body has run for {@code stuckAfterMs} on {@code node}, and not returned
 * @param waitMs from acceptance to the first start
 * @param runMs the time on a worker, over all attempts
 * @param code as in a reply, if it has failed or was cancelled
 * @param error the text of the last failure, if any
 * @param waiting null unless it is queued
 * @param progress null unless it has reported any
 * @param payload null if it is no longer kept; text if it is too large to show, or malformed
 * @param options as in a message
 * @param result null unless it has succeeded; text if it cannot be shown
 * @param errors of its latest attempts, oldest first
 */
public record TaskDetails(
    String id,
    String type,
    TaskStatus.State state,
    boolean durable,
    @Nullable String key,
    @Nullable String node,
    int attempts,
    int crashes,
    Instant createdAt,
    @Nullable Instant endedAt,
    boolean stillRunning,
    boolean stuck,
    long waitMs,
    long runMs,
    @Nullable Integer code,
    @Nullable String error,
    @Nullable Wait waiting,
    @Nullable Progress progress,
    @Nullable Object payload,
    JsonObject options,
    @Nullable Object result,
    List<AttemptError> errors) {

  /** What a queued task waits for. */
  public enum Cause {
    /** The end of its delay. */
    DELAY,
    /** The end of the backoff after a failed attempt. */
    BACKOFF,
    /** An earlier task with its key. */
    KEY,
    /** Its turn, under its type's limit or pace, or for a worker. */
    LIMIT,
    /** The end of a pause, of its type or of the pool. */
    PAUSED,
    /** A running node that has registered its type. */
    UNREGISTERED,
    /** A node that can read its payload and has room for it. */
    UNFIT
  }

  /**
   * Why a task waits.
   *
   * @param cause what to branch on
   * @param text the same in plain words
   * @param dueAt when a delay or backoff ends
   * @param holder the id of the task that holds the key
   */
  public record Wait(Cause cause, String text, @Nullable Instant dueAt, @Nullable String holder) {}

  /**
   * An exception.
   *
   * @param error its class and message
   * @param stack the top of its stack
   */
  public record Thrown(String error, List<String> stack) {}

  /**
   * How one attempt failed.
   *
   * @param attempt its number, from 1; 0 if the task never started
   * @param time when it failed
   * @param node where it ran, if that is known
   * @param thrown what ended it
   * @param causes the cause of that, the cause of the cause, and so on
   */
  public record AttemptError(
      int attempt, Instant time, @Nullable String node, Thrown thrown, List<Thrown> causes) {}
}
