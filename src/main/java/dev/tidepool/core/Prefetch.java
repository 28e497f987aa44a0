package dev.tidepool.core;

import org.jspecify.annotations.Nullable;

/**
 * How a source or a store asks for room. Each counts only its own waiting jobs, so that a backlog
 * of other work does not keep it from loading.
 */
public final class Prefetch {
  /** Null for a source, whose jobs may be of any type. */
  final @Nullable Lane storedLane;

  final Runnable onRoom;

  int waiting;

  /** Those of its waiting jobs that a free worker would soon take. */
  int ready;

  // What it last asked for, and whether it waits to be called.
  int depth;
  int lowMark;
  boolean armed;

  /** {@code onRoom} is called on any thread, and must be quick. */
  public Prefetch(@Nullable Lane storedLane, Runnable onRoom) {
    this.storedLane = storedLane;
    this.onRoom = onRoom;
  }

  /**
   * A store has other nodes to leave work to. A source has none, so it looks past jobs that wait
   * for time.
   */
  int stock() {
    return storedLane != null ? waiting : ready;
  }
}
