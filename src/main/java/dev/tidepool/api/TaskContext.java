package dev.tidepool.api;

import io.vertx.core.json.JsonObject;

/** What a running task can know about itself. */
public interface TaskContext {
  /** The id that the sender gave, or one that the pool made up. */
  String id();

  /** The type, or {@code default} for a task without one. */
  String type();

  /** What the sender passed; empty if nothing. */
  JsonObject payload();

  /** Which attempt this is, from 1. */
  int attempt();

  /**
   * Whether a cancel, timeout, deadline or close has ended this attempt, so its result is unused.
   */
  boolean isCancelled();

  /**
   * Says how far this attempt has come, for lookups and the dashboard. It is cheap enough for a
   * loop.
   *
   * @param total 0 if that is not known
   */
  default void progress(long done, long total) {}

  /** Whether a shutdown waits for this task, so that long work should find a place to stop. */
  default boolean isDraining() {
    return false;
  }
}
