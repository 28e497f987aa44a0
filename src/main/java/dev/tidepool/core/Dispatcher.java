package dev.tidepool.core;

import dev.tidepool.sizing.Outcome;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Which of the ready jobs is next. That is found by one rule of {@link Shares} on three levels:
 * which downstream, which of its types, and which of that type's tenants.
 *
 * <p>Each level keeps the answer for its own jobs. Whatever changes a lane calls {@link #refresh}
 * afterwards, which carries the change up.
 */
final class Dispatcher {
  final SharedWorkers shares;

  /** Lanes and downstreams whose ready jobs wait for their pace, by when they may go on. */
  private final Heap<Claimant> paced = new Heap<>();

  /** Lanes with jobs, or with figures that have changed lately. */
  final List<Lane> usedLanes = new ArrayList<>();

  /** Replaced only before the first job. */
  StartOrder order;

  private long lastTurn = -1;

  /** The soonest that some limiter wants a look. */
  long nextLookAt = Heap.NEVER;

  Dispatcher(WorkerSet workers) {
    shares = new SharedWorkers(workers);
    order = new FairOrder(shares);
  }

  /** How many jobs could start now, and have a free worker. */
  int runnable(long now) {
    return order.runnable(now);
  }

  /** No two alike, so that the order across lanes is exact. */
  private long nextTurn(long now) {
    lastTurn = Math.max(now, lastTurn + 1);
    return lastTurn;
  }

  /** Takes a job that has become ready, without a refresh. */
  void add(Job job, long now) {
    Lane lane = job.spec.lane();
    job.readyAt = nextTurn(now);
    lane.add(job, now);
    countReady(job, 1);
    lane.downstream.lanes.arrived(lane, job.spec.priority(), now);
    shares.use(lane.downstream, now);
    shares.arrived(lane.downstream, job.spec.priority(), now);
  }

  void remove(Job job) {
    job.spec.lane().remove(job);
    countReady(job, -1);
  }

  private void countReady(Job job, int change) {
    order.countRanked(job.spec.priority() == 0 ? 0 : change);
    job.spec.lane().downstream.ready += change;
  }

  /** Counts a job that was turned away, since it too is demand. */
  void refused(Job job, long now) {
    Lane lane = job.spec.lane();
    Tenant tenant = lane.tenants.find(job.tenant);
    if (tenant != null) {
      tenant.refused++;
      tenant.arrivals++;
    }
    lane.statistics.rejected++;
    lane.arrivals++;
    refresh(lane, now);
  }

  /** Works out again what the lane and its downstream could start, and their places in line. */
  void refresh(Lane lane, long now) {
    refreshAlone(lane, now);
    if (lane.isAway()) {
      refreshWithAway(lane.downstream, now);
    }
    refreshWithAway(lane.home, now);
  }

  /** The same after a downstream's limit has moved. Types that share it follow at the next look. */
  void limitMoved(Downstream downstream, long now) {
    List<Lane> members = downstream.lanes.members;
    if (members.size() == 1) {
      refresh(members.get(0), now);
    } else {
      refreshWithAway(downstream, now);
    }
  }

  /** The lanes that are away use up the quota of their home, and wait out its pauses. */
  void refreshWithAway(Downstream home, long now) {
    refresh(home, now);
    for (int i = 0; i < home.away.size(); i++) {
      Lane lane = home.away.get(i);
      if (lane.ready > 0) {
        refreshAlone(lane, now);
        refresh(lane.downstream, now);
      }
    }
  }

  private void refreshAlone(Lane lane, long now) {
    paced.remove(lane);
    lane.update(now);
    order.update(lane);
    Downstream downstream = lane.downstream;
    downstream.lanes.update(lane);
    if (lane.ready > 0 && lane.opensAt() > now) {
      paced.set(lane, lane.opensAt(), 0);
    }
    // A type at its own cap is no reason to raise the limit of the others.
    int wanted =
        downstream.lanes.members.size() == 1
            ? lane.wanted()
            : Math.max(0, Math.min(lane.wanted(), lane.cap - lane.active));
    downstream.wanted += wanted - lane.countedWanted;
    lane.countedWanted = wanted;
    if (!lane.statistics.used) {
      usedLanes.add(lane);
      lane.statistics.used = true;
    }
  }

  private void refresh(Downstream downstream, long now) {
    paced.remove(downstream);
    downstream.update(now);
    if (downstream.index >= 0) {
      shares.update(downstream);
    }
    if (downstream.ready > 0 && downstream.opensAt() > now) {
      paced.set(downstream, downstream.opensAt(), 0);
    }
    nextLookAt = Math.min(nextLookAt, downstream.limiter.nextLookAt(downstream.wanted()));
    nextLookAt =
        downstream.isRamping ? Math.min(nextLookAt, downstream.ramp.nextLookAt()) : nextLookAt;
  }

  /** Weighs the demands of these lanes' tenants, and of those lanes, again if that is due. */
  void reweigh(Downstream downstream, Collection<Lane> lanes, long now) {
    Shares<Lane> types = downstream.lanes;
    types.isPaced =
        downstream.limiter.perSecond() < Double.POSITIVE_INFINITY
            && downstream.active < downstream.limiter.limit();
    types.reweighIfDue(now);
    for (Lane lane : lanes) {
      lane.tenants.isPaced = lane.pace() < Double.POSITIVE_INFINITY && lane.active < lane.limit();
      lane.tenants.reweighIfDue(now);
      refreshAlone(lane, now);
    }
    refreshWithAway(downstream, now);
  }

  /** When a pace next lets a job go on. */
  long nextOpeningAt() {
    return paced.firstKey();
  }

  /** Lets those go on whose pace allows it. */
  void open(long now) {
    while (paced.firstKey() <= now) {
      if (paced.get(0) instanceof Lane lane) {
        refresh(lane, now);
      } else {
        refresh((Downstream) paced.get(0), now);
      }
    }
  }

  /** The job that should start next, if any could. */
  @Nullable Job next(long now) {
    return order.next(now);
  }

  /** Gives a place to a job that has left the queue. */
  void started(Job job, Worker worker, long now) {
    order.started(job, worker, now);
    Lane lane = job.spec.lane();
    Tenant tenant = lane.tenants.of(job);
    long turn = nextTurn(now);
    tenant.started(turn, now);
    lane.tenants.update(tenant);
    lane.started(turn, now);
    lane.downstream.started(turn, now);
    lane.downstream.startsSinceFinish++;
    lane.downstream.stalled = lane.downstream.stalled == lane ? null : lane.downstream.stalled;
    Feedback.started(lane, lane.lengthOf(tenant), worker, now);
    refresh(lane, now);
  }

  /** Frees the place of a job whose body has returned, without a refresh. */
  void finished(Job job, long ran, long now) {
    Lane lane = job.spec.lane();
    long measured = now - ran >= lane.measuredFrom ? ran : -1;
    Tenant tenant = lane.tenants.of(job);
    tenant.finished(measured, now);
    lane.tenants.update(tenant);
    lane.finished(measured, now);
    lane.downstream.finished(measured, now);
    shares.finished(lane.downstream, now);
  }

  /** Gives the lane another home or other places. Its jobs go along, running ones included. */
  void move(Lane lane, Downstream home, Downstream to, List<Worker> busy, long now) {
    List<Worker> own = busy.stream().filter(worker -> worker.lane() == lane).toList();
    own.forEach(worker -> Feedback.finished(lane, worker, Outcome.IRRELEVANT, 0, now));
    Downstream from = lane.downstream;
    paced.remove(lane);
    from.lanes.remove(lane);
    from.active -= lane.active;
    from.ready -= lane.ready;
    from.wanted -= lane.countedWanted;
    from.parents = 0;
    from.stalled = null;
    lane.home.away.remove(lane);
    refresh(from, now);

    lane.home = home;
    lane.downstream = to;
    lane.measureAfresh(now);
    if (lane.isAway()) {
      home.away.add(lane);
    }
    to.movedAt = to.active == 0 ? now : to.movedAt;
    to.active += lane.active;
    to.ready += lane.ready;
    to.wanted += lane.countedWanted;
    to.lanes.add(lane);
    own.forEach(worker -> Feedback.moved(lane, worker, now));
    if (lane.statistics.used) {
      shares.use(to, now);
      refresh(lane, now);
    }
  }
}
