package dev.tidepool.pool;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.TaskHook;
import dev.tidepool.core.Job;
import dev.tidepool.verticle.Internals;
import dev.tidepool.verticle.Task;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The verticles that use a pool, and what each has added to it. Safe on any thread.
 *
 * <p>A deployment becomes a member when one of its instances first creates the pool, submits to it
 * or adds something to it. Undeploying it then takes three steps:
 *
 * <ol>
 *   <li>The tasks that may need the verticle finish, and other members' handlers take over.
 *   <li>Its {@code stop()} runs, and may still use the pool.
 *   <li>Its handlers, hooks, observers and meters are removed.
 * </ol>
 *
 * A member that created the pool is an owner, and the pool closes with its last owner. What is
 * added outside any verticle stays until the pool ends.
 */
public final class Membership {
  static final long STAYING = Long.MAX_VALUE;

  /** One deployment. Its state is owned by the monitor of its {@link Membership}. */
  static final class Member {
    private final Object deployment;
    private final Set<Object> owningInstances = new HashSet<>();
    private final Set<Object> startingInstances = new HashSet<>();
    private final Map<Object, Integer> hookCounts = new HashMap<>();
    private final Set<Object> attached = new HashSet<>();
    private Runnable stopWatching = () -> {};

    /** Its place in the order in which members began to leave. */
    private volatile long leftAs = STAYING;

    private Member(Object deployment) {
      this.deployment = deployment;
    }
  }

  /** One instance of a member's verticle. */
  public record Instance(Member member, Object id) {
    /** {@link #STAYING}, or a number that is higher the later its verticle began to leave. */
    long leftAs() {
      return member.leftAs;
    }
  }

  private final Pool pool;
  private final Map<Object, Member> members = new ConcurrentHashMap<>();

  /** Holds what was added outside any verticle. */
  private final Member outside = new Member(this);

  /** What removes each attachment, by its key. */
  private final Map<Object, Runnable> removals = new HashMap<>();

  private long departures;
  private boolean lastOwnerIsLeaving;

  Membership(Pool pool) {
    this.pool = pool;
    pool.runtime.ended.future().onComplete(ended -> removeAll());
  }

  /** The verticle instance of that context, which becomes a member. Null if it has none. */
  public @Nullable Instance of(@Nullable Context context) {
    Member member = memberOf(context);
    return member == null
        ? null
        : new Instance(member, Internals.instanceOf(requireNonNull(context)));
  }

  /** The supervisor's own context stands in for callers that have none, and is no member. */
  @Nullable Member memberOf(@Nullable Context context) {
    Object deployment = Internals.deploymentOf(context);
    if (deployment == null || pool.home.isOf(deployment)) {
      return null;
    }
    Member known = members.get(deployment);
    return known != null ? known : add(deployment);
  }

  private @Nullable Member add(Object deployment) {
    Member member = new Member(deployment);
    if (pool.runtime.ended.future().isComplete()) {
      return null;
    } else if (members.putIfAbsent(deployment, member) != null) {
      return members.get(deployment);
    }
    Runnable watchStop = () -> Internals.afterStop(deployment, () -> afterStop(member));
    Runnable stopWatching =
        Internals.beforeStop(
            deployment,
            () -> {
              watchStop.run();
              return beforeStop(member);
            });
    if (stopWatching == null) {
      watchStop.run();
    } else {
      synchronized (this) {
        member.stopWatching = stopWatching;
      }
    }
    return member;
  }

  /** Returns false if the pool is ending, or this instance has asked before and wants another. */
  synchronized boolean own(Instance instance) {
    return !isEnding() && instance.member.owningInstances.add(instance.id);
  }

  synchronized boolean isEnding() {
    return lastOwnerIsLeaving || pool.scheduler.isDraining();
  }

  /** Whether this is the instance's first call to start the pool. */
  public synchronized boolean starts(Instance instance) {
    return instance.member.startingInstances.add(instance.id);
  }

  /** For an explicit close. Returns whether no other instance still owns the pool. */
  public synchronized boolean disown(Instance instance) {
    Member member = instance.member;
    member.owningInstances.remove(instance.id);
    boolean last = isDeserted(other -> true);
    if (!last && member.owningInstances.isEmpty()) {
      release(member);
    }
    return last;
  }

  /** Whether none of the chosen members owns the pool, which is then about to close. */
  private boolean isDeserted(Predicate<Member> chosen) {
    boolean deserted =
        members.values().stream().filter(chosen).allMatch(other -> other.owningInstances.isEmpty());
    lastOwnerIsLeaving |= deserted;
    return deserted;
  }

  private Future<Void> beforeStop(Member member) {
    boolean last;
    boolean serves;
    synchronized (this) {
      member.leftAs = ++departures;
      last = !member.owningInstances.isEmpty() && isDeserted(other -> other.leftAs == STAYING);
      serves = !member.attached.isEmpty() || !member.owningInstances.isEmpty();
    }
    return last ? pool.runtime.stop() : pool.runtime.await(job -> needs(job, member, serves));
  }

  /** A running task may be in one of its handlers or hooks, and a queued one may have no other. */
  private boolean needs(Job job, Member member, boolean serves) {
    Task task = (Task) job;
    return member.deployment.equals(Internals.deploymentOf(task.submitter))
        || (serves
            && (job.attempt() > 0 || (task.hasHandler() && !pool.types.isServed(job.type()))));
  }

  private Future<Void> afterStop(Member member) {
    boolean last;
    synchronized (this) {
      members.remove(member.deployment);
      last = !member.owningInstances.isEmpty() && isDeserted(other -> true);
      release(member);
    }
    // When all of Vert.x closes, other verticles may need the pool for longer than its owners do.
    return last && !Application.of(pool.vertx).isClosing()
        ? pool.supervision.close(true)
        : Future.succeededFuture();
  }

  /**
   * Adds something until all who asked for it have left. Only the first to give a key adds it.
   *
   * @param add returns what removes it again
   */
  public synchronized void attach(@Nullable Instance by, Object key, Supplier<Runnable> add) {
    if (!removals.containsKey(key)) {
      removals.put(key, add.get());
    }
    (by == null ? outside : by.member).attached.add(key);
    if (pool.runtime.ended.future().isComplete()
        || (by != null && !members.containsValue(by.member))) {
      detach(by == null ? outside : by.member);
    }
  }

  /**
   * The instances of a verticle all add the same hooks, so the first of a class is the same in
   * each.
   */
  public synchronized void addHook(@Nullable Instance by, TaskHook hook) {
    Object key =
        by == null
            ? new Object()
            : List.of(
                by.member,
                hook.getClass(),
                by.member.hookCounts.merge(List.of(by.id, hook.getClass()), 1, Integer::sum));
    attach(by, key, () -> pool.runtime.hooks.add(hook));
  }

  /**
   * While the pool drains, its last tasks may need what the member added, so that goes at the end.
   */
  private void release(Member member) {
    if (lastOwnerIsLeaving || Application.of(pool.vertx).isClosing()) {
      outside.attached.addAll(member.attached);
    }
    detach(member);
  }

  private void detach(Member member) {
    List<Object> keys = List.copyOf(member.attached);
    member.attached.clear();
    for (Object key : keys) {
      if (!outside.attached.contains(key)
          && members.values().stream().noneMatch(other -> other.attached.contains(key))) {
        requireNonNull(removals.remove(key)).run();
      }
    }
  }

  /** A pool that has ended and the verticles that used it must not keep each other alive. */
  private void removeAll() {
    List<Runnable> watches;
    synchronized (this) {
      watches = members.values().stream().map(member -> member.stopWatching).toList();
      members.values().forEach(this::detach);
      detach(outside);
    }
    watches.forEach(Runnable::run);
  }
}
