package dev.tidepool.core;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The rule of fair shares. It divides the workers among downstreams, a downstream's places among
 * its types, and a type's places among its tenants.
 *
 * <ol>
 *   <li>A free place goes to the highest priority, and among equals to the claimant that holds the
 *       fewest. So whoever asks for less than an even share gets it, and the others divide the
 *       rest.
 *   <li>A place cannot be taken back. So the greedy leave the modest ones the room that {@link
 *       Demands} says their peaks need.
 * </ol>
 *
 * <p>Only claimants with a job that could start are in the heaps, so idle ones cost nothing.
 * Whoever changes a claimant calls {@link #update} afterwards, and {@link #setRoom} before it asks
 * who is next.
 */
@SuppressWarnings("EnumOrdinal") // No ordinal leaves this class.
class Shares<T extends Claimant> {
  /** How much of the room that is kept a claimant may take. */
  enum Standing {
    /** All of it. */
    TRUSTED,
    /** Any free place but for half of the {@link #margin}. */
    UNPROVEN,
    /** None. */
    GREEDY
  }

  /** Stands for any number of places. */
  static final int ANY = Integer.MAX_VALUE / 2;

  /** With fewer places than this, none can be spared. */
  static final int FEWEST_PLACES = 4;

  private static final int STANDINGS = Standing.values().length;

  /** While one is favoured, the others that flood count as holding so many times their places. */
  private static final int HANDICAP = 8;

  @SuppressWarnings("NonApiType") // To be trimmed.
  private final ArrayList<T> all = new ArrayList<>(1);

  final List<T> members = all;
  final Demands demands;

  /** Whether starts are scarce, and not places. The claimants then take turns. */
  boolean isPaced;

  /** Gets more than its share for now, as an experiment: see {@link LineGroup}. */
  @Nullable T favoured;

  /** How many places there are to share, leaving out the experiments of the moment. */
  int places;

  /** Places that stay free for whoever may come, besides those for the claimants that are known. */
  int margin;

  /** The only claimant, if it has nobody to leave room for. It is then in no heap or count. */
  private @Nullable T sole;

  // For each standing: who could start a job, how many jobs those are, and the places open to them.
  private List<Heap<T>> waiting = List.of();
  private final int[] runnable = new int[STANDINGS];
  private final int[] room = new int[STANDINGS];

  private int heldByModest;

  private int free;

  Shares(Demands demands) {
    this.demands = demands;
  }

  final void add(T claimant) {
    if (members.isEmpty() && margin == 0) {
      sole = claimant;
    } else {
      setSole(null);
    }
    members.add(claimant);
    claimant.index = members.size() - 1;
    claimant.isModest = false;
    update(claimant);
  }

  final void remove(T claimant) {
    setSole(null);
    uncount(claimant);
    T last = members.remove(members.size() - 1);
    if (last != claimant) {
      members.set(claimant.index, last);
      last.index = claimant.index;
    }
    claimant.index = -1;
    favoured = favoured == claimant ? null : favoured;
  }

  private void setSole(@Nullable T only) {
    if (only == null && waiting.isEmpty()) {
      waiting = Stream.generate(Heap<T>::new).limit(STANDINGS).toList();
    }
    T before = sole;
    sole = only;
    if (before == null && only != null) {
      uncount(only);
    } else if (before != null && only == null) {
      update(before);
    }
  }

  /** Gives back the memory that many claimants took, if only one is left. */
  final void trim() {
    if (members.size() == 1) {
      setSole(members.get(0));
      all.trimToSize();
      waiting = List.of();
      demands.reserve = 0;
      demands.usual = 0;
    }
  }

  /** Notes a job that has become ready, or was refused. */
  final void arrived(T claimant, int priority, long now) {
    claimant.arrivals++;
    claimant.priority = priority;
    if (demands.areDue(members.size(), sole != null, now)
        || (sole == null && demands.areOutdatedBy(claimant, members.size()))) {
      reweigh(now);
    }
  }

  final void reweighIfDue(long now) {
    if (demands.areDue(members.size(), sole != null, now)) {
      reweigh(now);
    }
  }

  /** Works out again who is modest, and how much room they need. */
  void reweigh(long now) {
    demands.weigh(members, places, now);
    setSole(members.size() == 1 && demands.reserve + margin == 0 ? members.get(0) : null);
    for (int i = 0; i < members.size(); i++) {
      update(members.get(i));
    }
  }

  /** Room is not kept from a job of a higher priority than those that it is kept for. */
  Standing standingOf(T claimant) {
    Job next = claimant.next;
    if (claimant.isModest) {
      return Standing.TRUSTED;
    }
    return demands.reserve == 0
            || (claimant.active == 0 && !claimant.isMeasured())
            || (next != null && next.spec.priority() > demands.priority)
        ? Standing.UNPROVEN
        : Standing.GREEDY;
  }

  final void update(T claimant) {
    if (sole != null) {
      return;
    }
    Standing standing = standingOf(claimant);
    Job next = claimant.next;
    if (standing != claimant.standing || next == null) {
      uncount(claimant);
      claimant.standing = standing;
    }
    int asModest = claimant.isModest ? claimant.active : 0;
    heldByModest += asModest - claimant.countedAsModest;
    claimant.countedAsModest = asModest;
    if (next != null) {
      runnable[standing.ordinal()] += claimant.runnable - claimant.countedRunnable;
      claimant.countedRunnable = claimant.runnable;
      // The lowest int has no negative, so it ranks with the next.
      long rank = -(long) Math.max(next.spec.priority(), Integer.MIN_VALUE + 1);
      boolean yields = favoured != null && favoured != claimant && claimant.demand >= places;
      int held = isPaced ? 0 : claimant.active * (yields ? HANDICAP : 1);
      waiting
          .get(standing.ordinal())
          .set(claimant, (rank << 32) + held, Math.max(next.readyAt, claimant.turn));
    }
  }

  private void uncount(T claimant) {
    heldByModest -= claimant.countedAsModest;
    claimant.countedAsModest = 0;
    if (claimant.countedRunnable > 0) {
      runnable[claimant.standing.ordinal()] -= claimant.countedRunnable;
      claimant.countedRunnable = 0;
      waiting.get(claimant.standing.ordinal()).remove(claimant);
    }
  }

  /**
   * Says how many places there are just now. A limit below the ceiling is a knee, where a few more
   * calls do little harm. The peaks of the modest then go on top of it, and no place stands empty
   * for them.
   */
  final void setRoom(int limit, int ceiling, int held) {
    if (sole != null) {
      free = limit - held;
      // For every standing, since one that is not yet a member may ask.
      Arrays.fill(room, Math.max(0, free));
      return;
    }
    int reserve = reserve();
    int withPeaks = Math.min(ceiling, limit + Math.max(0, reserve - demands.usual));
    free = Math.max(limit, withPeaks) - held;
    int kept = Math.max(0, Math.min(reserve, withPeaks - 1) - heldByModest);
    int unreserved = reserve == 0 ? free : withPeaks - held - kept;
    // When the limit falls, or an experiment slows all calls, the modest need not wait that out.
    int onTop = Math.min(ceiling - held, 2 * reserve - heldByModest);
    room[Standing.TRUSTED.ordinal()] = Math.max(0, Math.max(free, onTop));
    room[Standing.UNPROVEN.ordinal()] = Math.max(0, free - margin / 2);
    room[Standing.GREEDY.ordinal()] = Math.max(0, Math.min(free - margin, unreserved));
  }

  /**
   * While room is kept for others, lets the greedy start at most so many. Returns whether more
   * wait.
   */
  final boolean holdGreedyTo(int more) {
    int greedy = Standing.GREEDY.ordinal();
    if (reserve() == 0 || room[greedy] <= more) {
      return false;
    }
    room[greedy] = Math.max(0, more);
    return runnable[greedy] > more;
  }

  /** The places that are kept for the modest. */
  final int reserve() {
    return places < FEWEST_PLACES ? 0 : demands.reserve;
  }

  /** The free places that this claimant may take. */
  final int roomFor(T claimant) {
    return room[(sole == claimant ? Standing.TRUSTED : standingOf(claimant)).ordinal()];
  }

  /** Whether places are free, but kept for others. */
  final boolean keepsRoomFrom(T claimant) {
    return roomFor(claimant) == 0 && free > 0;
  }

  /** How many jobs could start now. */
  final int runnable() {
    if (sole != null) {
      return Math.min(sole.runnable, room[Standing.TRUSTED.ordinal()]);
    }
    int jobs = 0;
    for (int standing = STANDINGS - 1; standing >= 0; standing--) {
      jobs = Math.min(jobs + runnable[standing], room[standing]);
    }
    return jobs;
  }

  /** How many claimants have a job that lacks only a place. */
  final int contenders() {
    int count = sole != null && sole.runnable > 0 ? 1 : 0;
    for (int i = 0; i < waiting.size(); i++) {
      count += waiting.get(i).size();
    }
    return count;
  }

  /** The job that should start next, if any could. */
  final @Nullable Job next() {
    if (sole != null) {
      return room[Standing.TRUSTED.ordinal()] > 0 ? sole.next : null;
    }
    Heap<T> best = null;
    for (int standing = 0; standing < waiting.size() && room[standing] > 0; standing++) {
      Heap<T> heap = waiting.get(standing);
      best = heap.size() > 0 && (best == null || heap.precedes(best)) ? heap : best;
    }
    return best == null ? null : best.get(0).next;
  }

  /** Visits the claimants that could start a job now. */
  final void forEachOpen(Consumer<T> visitor) {
    if (sole != null && next() != null) {
      visitor.accept(sole);
    }
    for (int standing = 0; standing < waiting.size() && room[standing] > 0; standing++) {
      for (int i = 0; i < waiting.get(standing).size(); i++) {
        visitor.accept(waiting.get(standing).get(i));
      }
    }
  }

  /** About how many places this claimant could hold, if it had the jobs for them. */
  final int shareOf(T claimant) {
    return sole != null
        ? places
        : Math.min(places, Math.max(claimant.active, (int) Math.ceil(demands.evenShare)));
  }
}
