package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps workers free for other types, since one that a hung task holds cannot be taken back. A type
 * leaves one worker free for every eight that it has. It may take those too if it is alone: no
 * other type has had work lately, and its own tasks finish or no other type is known.
 */
final class WorkerShares {
  private static final long LATELY = SECONDS.toNanos(10);

  private final List<Lane> heldBack = new ArrayList<>();

  /** Whether there is a type besides the default one. */
  boolean hasNamedTypes;

  // The lane that last had a job become ready, when that was, and when any other did.
  private @Nullable Lane latest;
  private long latestAt = -LATELY;
  private long otherAt = -LATELY;

  void used(Lane lane, long now) {
    if (lane != latest) {
      latest = lane;
      otherAt = latestAt;
    }
    latestAt = now;
  }

  /** Marks the lane and returns true if it may not have another of the free workers. */
  boolean holdBack(Lane lane, int free, long now) {
    if (isOverShare(lane, free, now)) {
      heldBack.add(lane);
      lane.overShare = true;
    }
    return lane.overShare;
  }

  /** Unmarks and returns a lane that may have a worker again, if there is one. */
  @Nullable Lane release(int free, long now) {
    for (int i = 0; i < heldBack.size(); i++) {
      if (!isOverShare(heldBack.get(i), free, now)) {
        heldBack.get(i).overShare = false;
        return heldBack.remove(i);
      }
    }
    return null;
  }

  boolean isOverShare(Lane lane, int free, long now) {
    // Rounded so that a pool of four keeps one free, and a smaller one none.
    int reserve = (lane.active + 5) / 8;
    return reserve > 0
        && free <= reserve
        && hasNamedTypes
        && (now - (lane == latest ? otherAt : latestAt) < LATELY || lane.limiter.isStalled(now));
  }
}
