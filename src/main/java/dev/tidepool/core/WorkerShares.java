package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps some workers free for other types, since a worker cannot be taken back from a task that
 * hangs. Two rules do that.
 *
 * <p>The first guards against one type. It must leave one worker free for every eight that it
 * holds: of 256 workers, it can have 227.
 *
 * <p>The second guards against many types that hang together, as when each customer's host has a
 * type and the network fails. A start is unanswered until some task of its type finishes, and
 * unanswered starts may take only most of the workers. The last few are kept for types that have
 * finished a task since workers became scarce.
 *
 * <p>Neither rule holds for a type that is alone and whose tasks finish, nor for one whose tasks
 * wait for queued tasks of the pool.
 */
final class WorkerShares {
  private static final long LATELY = SECONDS.toNanos(10);

  private final WorkerSet workers;
  private final List<Lane> heldBack = new ArrayList<>();

  /** Whether there is a type besides the default one. */
  boolean hasNamedTypes;

  private int unanswered;

  // The lane that last had a job become ready, when that was, and when any other did.
  private @Nullable Lane latest;
  private long latestAt = -LATELY;
  private long otherAt = -LATELY;

  WorkerShares(WorkerSet workers) {
    this.workers = workers;
  }

  void used(Lane lane, long now) {
    if (lane != latest) {
      latest = lane;
      otherAt = latestAt;
    }
    latestAt = now;
  }

  void started(Lane lane) {
    lane.unanswered++;
    unanswered++;
  }

  void finished(Lane lane) {
    unanswered -= lane.unanswered;
    lane.unanswered = 0;
    lane.hasFinished = true;
    lane.finishedInScarcity = leavesFewerThan(9);
  }

  /** Marks the lane and returns true if it may not have another of the free workers. */
  boolean holdBack(Lane lane, long now) {
    if (isOverShare(lane, now)) {
      heldBack.add(lane);
      lane.overShare = true;
    }
    return lane.overShare;
  }

  /** Unmarks and returns a lane that may have a worker again, if there is one. */
  @Nullable Lane release(long now) {
    for (int i = 0; i < heldBack.size(); i++) {
      if (!isOverShare(heldBack.get(i), now)) {
        heldBack.get(i).overShare = false;
        return heldBack.remove(i);
      }
    }
    return null;
  }

  boolean isOverShare(Lane lane, long now) {
    // Rounded so that a pool of four keeps one free, and a smaller one none.
    int reserve = (lane.active + 5) / 8;
    return ((reserve > 0 && workers.free(now) <= reserve) || isUnproven(lane, now))
        && hasNamedTypes
        && !lane.waitsForChildren
        && (now - (lane == latest ? otherAt : latestAt) < LATELY || lane.limiter.isStalled(now));
  }

  /**
   * Whether the type may hang too, and so must not have one of the last workers. One with
   * unanswered starts is held back when a ninth of them is left, one that has never finished a task
   * at a 16th, and one that last finished before workers became scarce at a 32nd.
   */
  private boolean isUnproven(Lane lane, long now) {
    if (lane.finishedInScarcity && (lane.unanswered == 0 || !lane.limiter.isStalled(now))) {
      return false;
    }
    return leavesFewerThan(lane.unanswered > 0 ? 9 : lane.hasFinished ? 32 : 16);
  }

  /** Whether the unanswered starts leave at most one worker in so many. */
  private boolean leavesFewerThan(int parts) {
    return workers.max() >= parts && workers.max() - unanswered <= workers.max() / parts;
  }
}
