package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Starts jobs as a fixed pool of n threads does: the oldest one, as soon as fewer than n earlier
 * ones are unfinished. Code that was written for such a pool may depend on that. A consumer that
 * waits for an earlier producer would hang if enough consumers went first.
 *
 * <p>With further workers, a quiet type's job may also <b>overtake</b>, in one of two ways:
 *
 * <ol>
 *   <li>It takes one of the few further workers, which delays nobody.
 *   <li>If its type's jobs are short, it takes one of the n <b>on loan</b>. That is for a type that
 *       needs more than the further workers, or has a backlog to clear. A loan that does not come
 *       back soon is written off, and the oldest job gets another worker.
 * </ol>
 *
 * A {@link Chain} that overtakes keeps its place in the order, and each of its jobs must be quiet
 * or wait for that place. So whatever finishes on a fixed pool finishes here, and busy types never
 * run more than n jobs.
 */
final class ArrivalOrder implements StartOrder {
  /** The longest that loans may keep the oldest job from a worker. */
  static final long LOAN_TERM = MILLISECONDS.toNanos(500);

  private enum Place {
    IN_TURN,
    FURTHER,
    LOAN
  }

  /** A worker whose job has started before its turn. The number is that job's place. */
  private record Overtaker(Worker worker, long number, Place place, long since) {}

  /** A job that has the place of an earlier one of its chain. */
  private record Heir(Job job, long number) {}

  private final WorkerSet workers;
  private final int further;
  private final int mostLoans;

  /** The lanes with a job that their own cap lets start, and until the next choice some others. */
  private final List<Lane> waiting = new ArrayList<>();

  private final List<Overtaker> overtakers = new ArrayList<>();
  private final Map<Lane, Queue<Heir>> heirs = new HashMap<>();

  // The latest place whose job has started in its turn, and when.
  private long turn;
  private long startedInTurnAt;

  /** Of the job that was last chosen; null for a successor, which keeps its forerunner's. */
  private @Nullable Place chosenPlace;

  // The most that any type asks for, and the most jobs that any has, as of the present choice.
  private double mostDemand;
  private int mostJobs;

  ArrivalOrder(WorkerSet workers, int further) {
    this.workers = workers;
    this.further = further;
    mostLoans = further == 0 ? 0 : workers.max() / 2;
    workers.beyondMax = further + mostLoans;
  }

  @Override
  public void accepted(Job job, boolean isSuccessor) {
    Chain chain = job.chain();
    if (chain == null) {
      return;
    } else if (isSuccessor || chain.place > turn) {
      heirs
          .computeIfAbsent(
              job.spec.lane(), lane -> new PriorityQueue<>(Comparator.comparingLong(Heir::number)))
          .add(new Heir(job, chain.place));
    } else {
      chain.place = job.number;
    }
  }

  private static long placeOf(Job job) {
    Chain chain = job.chain();
    return chain == null ? job.number : chain.place;
  }

  /** The lane's job with the earliest place, if its cap lets one start. */
  private @Nullable Job firstOf(Lane lane) {
    Queue<Heir> own = heirs.get(lane);
    while (own != null && !own.isEmpty() && own.element().job.state != Job.State.READY) {
      own.remove();
    }
    Heir heir = own == null ? null : own.peek();
    return heir != null && lane.next != null && heir.number < placeOf(lane.next)
        ? heir.job
        : lane.next;
  }

  @Override
  public void update(Lane lane) {
    if (lane.runnable > 0 && !waiting.contains(lane)) {
      waiting.add(lane);
    }
  }

  @Override
  public int runnable(long now) {
    if (next(now) == null) {
      return 0;
    }
    int jobs = 0;
    for (int i = 0; i < waiting.size(); i++) {
      jobs += isOpen(waiting.get(i)) ? waiting.get(i).runnable : 0;
    }
    return Math.max(1, Math.min(jobs, workers.max() - workers.busy()));
  }

  @Override
  public @Nullable Job next(long now) {
    Job oldest = null;
    long firstNumber = Long.MAX_VALUE;
    for (int i = waiting.size() - 1; i >= 0; i--) {
      Lane lane = waiting.get(i);
      Job job = firstOf(lane);
      if (job == null) {
        waiting.remove(i);
        continue;
      }
      firstNumber = Math.min(firstNumber, placeOf(job));
      oldest = isOpen(lane) && (oldest == null || placeOf(job) < placeOf(oldest)) ? job : oldest;
    }
    int loans = 0;
    int writtenOff = 0;
    for (int i = overtakers.size() - 1; i >= 0; i--) {
      Overtaker overtaker = overtakers.get(i);
      if (overtaker.worker.job == null || overtaker.number < firstNumber) {
        // It has finished, or its turn has come.
        overtakers.remove(i);
        continue;
      }
      loans += overtaker.place == Place.LOAN ? 1 : 0;
      writtenOff += overtaker.place == Place.LOAN && now - overtaker.since >= LOAN_TERM ? 1 : 0;
    }
    if (oldest == null || workers.free(now) == 0) {
      return null;
    }
    boolean hasPlace = workers.busy() - overtakers.size() + loans - writtenOff < workers.max();
    boolean hasFurther =
        overtakers.size() - loans < further && workers.busy() < workers.max() + further;
    // If the jobs in turn have stopped moving, they may be waiting for one that is still queued.
    boolean mayLend =
        hasPlace && loans < mostLoans && writtenOff == 0 && now - startedInTurnAt < LOAN_TERM;
    Job quiet =
        (hasFurther || mayLend) && (waiting.size() > 1 || !hasPlace)
            ? chooseQuiet(hasPlace ? oldest : null, hasFurther, mayLend, now)
            : null;
    chosenPlace = quiet == null ? Place.IN_TURN : chosenPlace;
    return quiet != null ? quiet : hasPlace ? oldest : null;
  }

  private static boolean isOpen(Lane lane) {
    return lane.runnable > 0 && lane.downstream.runnable > 0;
  }

  /** The job that should overtake, if any. Of several quiet types, the one that runs least. */
  private @Nullable Job chooseQuiet(
      @Nullable Job inTurn, boolean hasFurther, boolean mayLend, long now) {
    mostDemand = 0;
    mostJobs = 0;
    for (int i = 0; i < waiting.size(); i++) {
      weigh(waiting.get(i), now);
    }
    for (Worker worker : workers.all()) {
      if (worker.job != null) {
        weigh(worker.lane(), now);
      }
    }
    Lane chosen = null;
    for (int i = 0; i < waiting.size(); i++) {
      Lane lane = waiting.get(i);
      if (!isOpen(lane)
          || firstOf(lane) == inTurn
          || (chosen != null && goesBefore(chosen, lane))) {
        continue;
      }
      boolean isPromised = lane.active < lane.overrides.min();
      if (hasFurther && (isPromised || hasFewJobs(lane, now))) {
        chosen = lane;
        chosenPlace = Place.FURTHER;
      } else if (mayLend && (isPromised || deservesLoan(lane, now))) {
        chosen = lane;
        chosenPlace = Place.LOAN;
      }
    }
    return chosen == null ? null : firstOf(chosen);
  }

  private void weigh(Lane lane, long now) {
    mostDemand = Math.max(mostDemand, lane.measureDemand(now));
    mostJobs = Math.max(mostJobs, lane.active + lane.ready);
  }

  private static boolean goesBefore(Lane one, Lane other) {
    return one.active != other.active ? one.active < other.active : one.turn <= other.turn;
  }

  /** A type whose jobs have not been seen to finish gets one worker at a time. */
  private boolean hasFewJobs(Lane lane, long now) {
    boolean isSmall = 2 * (lane.active + lane.ready) <= Math.min(workers.max(), mostJobs);
    return lane.active == 0
        ? isSmall || lane.ready <= further
        : isSmall && Double.isFinite(lane.expectedRun(now));
  }

  private boolean deservesLoan(Lane lane, long now) {
    boolean isWorthTrying = !lane.isMeasured() && lane.active == 0 && overtakers.size() < further;
    return (isWorthTrying || 2 * lane.expectedRun(now) < LOAN_TERM)
        && 2 * lane.measureDemand(now) <= mostDemand;
  }

  /** On a fixed pool, a chain whose turn has come keeps its thread. */
  @Override
  public boolean passesWorkerTo(Job successor) {
    chosenPlace = null;
    return successor.state == Job.State.READY
        && placeOf(successor) <= turn
        && isOpen(successor.spec.lane());
  }

  @Override
  public void started(Job job, Worker worker, long now) {
    if (chosenPlace == Place.IN_TURN) {
      turn = Math.max(turn, placeOf(job));
      startedInTurnAt = now;
    } else if (chosenPlace != null) {
      overtakers.add(new Overtaker(worker, placeOf(job), chosenPlace, now));
    }
  }
}
