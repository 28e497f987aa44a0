package dev.tidepool.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolException.Reason;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.core.FakePool.Task;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Drives the core with seeded random operations, beside a plain list that says what must happen.
 */
class RandomOperationsTest {
  private final Exception boom = new IOException("boom");
  private static final int CAPACITY = 12;
  private static final int CAP = 2;
  private static final long NEVER = Long.MAX_VALUE;

  /** The reference's view of a task that is waiting or on a worker. */
  private static final class Entry {
    Task task;
    TaskOptions options;
    boolean capped;
    long notBefore;
    long deadline = NEVER;
    long timeout = NEVER;
    int attempts;
    boolean running;
    boolean timedOut;
    Object outcome;
  }

  private final List<Entry> live = new ArrayList<>();
  private final List<Entry> all = new ArrayList<>();
  private FakePool pool;
  private Lane lane;
  private Random random;
  private int max = 3;
  private boolean paused;

  /** Whether both types have one downstream, and tasks have tenants. */
  private boolean shares;

  static IntStream seeds() {
    return IntStream.range(0, 150);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void theCoreAgreesWithTheReference(int seed) {
    random = new Random(seed);
    pool = new FakePool(FakePool.demand(0, max).setQueueCapacity(CAPACITY).setIdleTimeoutMs(20));
    shares = seed % 2 == 1;
    lane =
        pool.addLane(
            "capped",
            new TypeOptions()
                .setMaxConcurrency(CAP)
                .setDownstream(shares ? Lane.DEFAULT : "capped"));
    submit(true);
    check();
    submit(false);
    check();
    for (int step = 0; step < 400; step++) {
      int threadsBefore = pool.threads.size();
      act();
      pool.settle();
      check();
      assertThat(pool.threads.size()).isLessThanOrEqualTo(Math.max(max, threadsBefore));
    }
    pool.scheduler.closeNow();
    pool.settle();
    pool.finishAll();
    assertThat(all)
        .allSatisfy(
            entry ->
                assertThat(entry.task.outcomes)
                    .containsExactly(entry.outcome == null ? Reason.CLOSED : entry.outcome));
    assertThat(pool.threads).isEmpty();
    assertThat(pool.retained()).isZero();
  }

  private void act() {
    int dice = random.nextInt(100);
    List<Entry> running = live.stream().filter(entry -> entry.running).toList();
    if (dice < 35) {
      submit(random.nextInt(3) == 0);
    } else if (dice < 62 && !running.isEmpty()) {
      finish(pick(running), random.nextInt(3) == 0 ? boom : null);
    } else if (dice < 68 && !all.isEmpty()) {
      Entry entry = pick(live.isEmpty() || random.nextBoolean() ? all : live);
      assertThat(entry.task.cancel(true)).isEqualTo(entry.outcome == null);
      end(entry, Reason.CANCELLED);
    } else if (dice == 68) {
      pool.scheduler.clear();
      List.copyOf(live).stream()
          .filter(entry -> !entry.running)
          .forEach(entry -> end(entry, Reason.CANCELLED));
    } else if (dice == 69 || dice == 70) {
      max = 1 + random.nextInt(5);
      pool.scheduler.resize(random.nextInt(max + 1), max);
    } else if (dice == 71 || (paused && dice < 80)) {
      paused = !paused;
      pool.scheduler.setPaused(paused);
    } else {
      pool.advance(1);
      expire();
    }
  }

  private void submit(boolean capped) {
    Entry entry = new Entry();
    TaskOptions options =
        new TaskOptions()
            .setMaxAttempts(1 + random.nextInt(3))
            .setBackoffMs(2)
            .setMaxBackoffMs(2)
            .setPriority(random.nextInt(3) - 1)
            .setDelayMs(all.size() > 1 && random.nextInt(4) == 0 ? random.nextInt(6) : 0);
    if (all.size() > 1 && random.nextBoolean()) {
      options.setKey("k" + random.nextInt(3));
    }
    if (shares && random.nextBoolean()) {
      options.setTenant("t" + random.nextInt(3));
    }
    if (random.nextInt(3) == 0) {
      options.setTimeoutMs(1 + random.nextInt(4));
    }
    if (random.nextInt(3) == 0) {
      options.setDeadlineMs(1 + random.nextInt(12));
      entry.deadline = pool.nowMs + options.getDeadlineMs();
    }
    entry.options = options;
    entry.capped = capped;
    entry.notBefore = pool.nowMs + options.getDelayMs();
    boolean hasRoom = hasRoomFor(entry);
    live.add(entry);
    boolean accepted = hasRoom || mustStart(entry);
    boolean isOpen = mayStart(entry) && hasFreeWorker();
    entry.task = pool.submit(options, entry.capped ? lane : null);
    accepted |= isOpen && entry.task.refusal == null;
    if (entry.task.refusal != null && entry.task.refusal.getMessage().contains("deadlineMs")) {
      assertThat(entry.deadline).as("shed").isNotEqualTo(NEVER);
      accepted = false;
    }
    assertThat(entry.task.refusal == null).isEqualTo(accepted);
    if (accepted) {
      all.add(entry);
    } else {
      live.remove(entry);
    }
  }

  /**
   * Past the capacity, a quarter more is for those that would wait for few, and half of it for
   * tenants with few.
   */
  private boolean hasRoomFor(Entry entry) {
    List<Entry> waiting = live.stream().filter(other -> !other.running).toList();
    long own =
        waiting.stream()
            .filter(
                other ->
                    isFirstOfKey(other)
                        ? other.capped == entry.capped
                            && other.options.getPriority() >= entry.options.getPriority()
                        : other.options.getKey().equals(entry.options.getKey()))
            .count();
    long ofTenant =
        waiting.stream()
            .filter(
                other ->
                    other.capped == entry.capped
                        && Objects.equals(other.options.getTenant(), entry.options.getTenant()))
            .count();
    return waiting.size() < CAPACITY
        || own + 1 <= CAPACITY + CAPACITY / 4 - (waiting.size() + 1)
        || ofTenant + 1 <= CAPACITY + CAPACITY / 8 - (waiting.size() + 1);
  }

  private void finish(Entry entry, Exception failure) {
    entry.running = false;
    if (entry.outcome == null
        && (failure != null || entry.timedOut)
        && entry.attempts < entry.options.getMaxAttempts()) {
      entry.notBefore = pool.nowMs + 2;
    } else {
      end(entry, failure == null ? "done" : failure);
    }
    pool.finish(entry.task, failure);
  }

  private void expire() {
    for (Entry entry : List.copyOf(live)) {
      entry.timedOut = entry.running && entry.timeout <= pool.nowMs;
      if (entry.deadline <= pool.nowMs) {
        end(entry, Reason.DEADLINE);
      } else if (entry.timedOut && entry.attempts == entry.options.getMaxAttempts()) {
        end(entry, Reason.TIMEOUT);
      }
    }
  }

  private void end(Entry entry, Object outcome) {
    entry.outcome = entry.outcome == null ? outcome : entry.outcome;
    if (!entry.running) {
      live.remove(entry);
    }
  }

  private boolean isFirstOfKey(Entry entry) {
    String key = entry.options.getKey();
    return key == null
        || live.subList(0, live.indexOf(entry)).stream()
            .noneMatch(other -> key.equals(other.options.getKey()));
  }

  private long running(Predicate<Entry> chosen) {
    return live.stream().filter(other -> other.running).filter(chosen).count();
  }

  private boolean mayStart(Entry entry) {
    boolean underCap = !entry.capped || running(other -> other.capped) < CAP;
    return !entry.running && entry.notBefore <= pool.nowMs && isFirstOfKey(entry) && underCap;
  }

  /** Of four workers or more, one may be kept for others, and a few on a shared downstream. */
  private boolean mustStart(Entry entry) {
    long running = running(other -> true);
    boolean mayBeKept =
        shares
            ? running > 0
            : max - running == 1 && running(other -> other.capped == entry.capped) > 0;
    return mayStart(entry) && hasFreeWorker() && (max < Shares.FEWEST_PLACES || !mayBeKept);
  }

  private boolean hasFreeWorker() {
    return !paused && live.stream().filter(entry -> entry.running).count() < max;
  }

  private void check() {
    for (Entry entry : List.copyOf(live)) {
      if (!entry.running && entry.task.outcomes.equals(List.of(Reason.DEADLINE))) {
        assertThat(2 * (entry.deadline - pool.nowMs))
            .as("shed")
            .isLessThan(entry.options.getDeadlineMs());
        end(entry, Reason.DEADLINE);
      }
    }
    for (Task task : pool.started.subList(checkedStarts, pool.started.size())) {
      Entry entry =
          live.stream().filter(candidate -> candidate.task == task).findAny().orElseThrow();
      assertThat(mayStart(entry) && hasFreeWorker()).as("allowed to start").isTrue();
      assertThat(live)
          .as("more urgent")
          .noneMatch(
              other ->
                  mustStart(other) && other.options.getPriority() > entry.options.getPriority());
      entry.running = true;
      entry.timedOut = false;
      entry.attempts++;
      entry.timeout =
          entry.options.getTimeoutMs() == null ? NEVER : pool.nowMs + entry.options.getTimeoutMs();
    }
    checkedStarts = pool.started.size();
    assertThat(live.stream().anyMatch(this::mustStart)).as("stranded").isFalse();
    assertThat(all)
        .allMatch(
            entry ->
                entry.task.outcomes.equals(
                    entry.outcome == null ? List.of() : List.of(entry.outcome)));
    PoolStats stats = pool.scheduler.stats(true);
    assertThat(stats.queued()).isEqualTo(live.stream().filter(entry -> !entry.running).count());
    assertThat(stats.running())
        .isEqualTo(live.stream().filter(entry -> entry.running && entry.outcome == null).count());
    assertThat(
            stats.succeeded()
                + stats.failed()
                + stats.cancelled()
                + stats.queued()
                + stats.running())
        .isEqualTo(all.size());
  }

  private int checkedStarts;

  private Entry pick(List<Entry> entries) {
    return entries.get(random.nextInt(entries.size()));
  }
}
