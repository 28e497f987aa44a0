package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.util.Aging;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Starts jobs by priority and fair shares. Now and then it is the turn of a job that higher
 * priorities have starved.
 */
final class FairOrder implements StartOrder {
  private final SharedWorkers shares;
  private int rankedJobs;
  private int starts;

  FairOrder(SharedWorkers shares) {
    this.shares = shares;
  }

  @Override
  public int runnable(long now) {
    shares.open(now);
    return shares.runnable();
  }

  @Override
  public @Nullable Job next(long now) {
    shares.open(now);
    Job best = shares.next();
    return best != null && rankedJobs > 0 && Aging.isFairTurn(starts)
        ? orStarving(best, now)
        : best;
  }

  private Job orStarving(Job best, long now) {
    List<Lane> open = new ArrayList<>();
    shares.forEachOpen(downstream -> downstream.lanes.forEachOpen(open::add));
    Job chosen = best;
    for (Lane lane : open) {
      Job oldest = lane.tenants.oldest();
      boolean starves = now - oldest.readyAt >= MILLISECONDS.toNanos(Aging.STARVING_MS);
      if (starves
          && oldest.readyAt < chosen.readyAt
          && lane.tenants.roomFor(lane.tenants.of(oldest)) > 0) {
        chosen = oldest;
      }
    }
    return chosen;
  }

  @Override
  public boolean passesWorkerTo(Job successor) {
    return false;
  }

  @Override
  public void countRanked(int change) {
    rankedJobs += change;
  }

  @Override
  public void started(Job job, Worker worker, long now) {
    starts = (starts + 1) % Aging.FAIR_TURN;
  }
}
