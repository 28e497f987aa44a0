package dev.tidepool.guarantees;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.Sizing;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.guarantees.Call.Outcome;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/** Calls with random options and habits, which note each promise that they see broken. */
final class RandomTraffic {
  private static final int CALLS = 60;

  private enum Habit {
    RETURNS,
    THROWS,
    THROWS_AN_ERROR,
    THROWS_ONCE,
    INTERRUPTS_ITSELF,
    CANCELS_ITSELF,
    /** Only for types with a time limit. */
    WAITS_FOR_ITS_INTERRUPT
  }

  private record Sent(Call call, Way way, Habit habit, int mostRuns, AtomicBoolean returned) {}

  final Map<String, TypeOptions> types = new TreeMap<>();

  private final Random random;
  private final List<Way> ways;
  private final List<Sent> sent = new ArrayList<>();
  private final List<String> faults = new CopyOnWriteArrayList<>();

  /** How many bodies run just now: of the pool, of each type and of each key. */
  private final Map<String, AtomicInteger> running = new ConcurrentHashMap<>();

  private final int maxWorkers;

  RandomTraffic(long seed, Set<Way> ways) {
    random = new Random(new SplittableRandom(seed).nextLong());
    this.ways = List.copyOf(ways);
    maxWorkers = random.nextInt(1, 9);
    for (String type : List.of("untimed", "timeout", "deadline")) {
      TaskOptions defaults =
          new TaskOptions().setMaxAttempts(random.nextInt(1, 4)).setBackoffMs(1).setMaxBackoffMs(2);
      switch (type) {
        case "timeout" -> defaults.setTimeoutMs(random.nextInt(1, 15));
        case "deadline" -> defaults.setDeadlineMs(random.nextInt(1, 60));
        default -> {}
      }
      TypeOptions options =
          new TypeOptions().setDefaults(defaults).setMaxConcurrency(random.nextInt(1, 5));
      types.put(type, random.nextBoolean() ? options.setDownstream("db") : options);
    }
  }

  PoolOptions draw(PoolOptions options) {
    return options
        .setMaxWorkers(maxWorkers)
        .setSizing(random.nextBoolean() ? Sizing.ADAPTIVE : Sizing.DEMAND)
        .setQueueCapacity(random.nextBoolean() ? 1_000 : random.nextInt(2, 30))
        .setIdleTimeoutMs(random.nextBoolean() ? 1 : 10_000)
        .setDrainTimeoutMs(random.nextBoolean() ? 1 : 30_000)
        .setPollIntervalMs(2);
  }

  /** Closes the pool after some or all of the calls have ended. */
  void sendThrough(Doors doors, ThreadPoolManager pool) {
    for (int i = 0; i < CALLS; i++) {
      Sent next = drawCall(pool);
      sent.add(next);
      doors.send(next.way, next.call);
      if (random.nextInt(8) == 0) {
        next.call.await();
      }
    }
    sent.stream()
        .limit(random.nextBoolean() ? CALLS : random.nextInt(CALLS))
        .forEach(one -> one.call.await());
    pool.close().await();
    sent.forEach(this::checkOutcome);
    PoolStats stats = pool.stats();
    check(
        stats.accepted()
            == stats.succeeded() + stats.failed() + stats.cancelled() + stats.released(),
        "the totals do not add up: " + stats);
  }

  private Sent drawCall(ThreadPoolManager pool) {
    Way way = ways.get(random.nextInt(ways.size()));
    String type = List.copyOf(types.keySet()).get(random.nextInt(types.size()));
    Habit habit =
        List.of(Habit.values())
            .get(random.nextInt(Habit.values().length - (type.equals("untimed") ? 1 : 0)));
    TaskOptions options = way.hasOptions() ? drawOptions() : new TaskOptions();
    int mostRuns = way.isRetried() ? types.get(type).getDefaults().getMaxAttempts() : 1;
    // The keys of stored tasks are apart from those of tasks in memory.
    String key =
        options.getKey() == null
            ? null
            : (way == Way.STORE ? "stored key " : "key ") + options.getKey();
    AtomicBoolean returned = new AtomicBoolean();
    ITask behave =
        () -> {
          act(habit, pool);
          returned.set(true);
        };
    ITask keyed = key == null ? behave : counted(key, 1, behave);
    ITask body =
        counted("the pool", maxWorkers, counted(type, types.get(type).getMaxConcurrency(), keyed));
    return new Sent(new Call(type, options, body), way, habit, mostRuns, returned);
  }

  private TaskOptions drawOptions() {
    return new TaskOptions(
        new JsonObject()
            .put("priority", random.nextInt(-1, 2))
            .put("key", random.nextBoolean() ? "k" + random.nextInt(3) : null)
            .put("tenant", random.nextBoolean() ? "t" + random.nextInt(3) : null)
            .put("delayMs", random.nextInt(4) == 0 ? random.nextInt(10) : null));
  }

  private ITask counted(String what, int most, ITask body) {
    AtomicInteger count = running.computeIfAbsent(what, absent -> new AtomicInteger());
    return () -> {
      check(count.incrementAndGet() <= most, "more than " + most + " ran at once of " + what);
      try {
        body.executeTask();
      } finally {
        count.decrementAndGet();
      }
    };
  }

  private void act(Habit habit, ThreadPoolManager pool) throws Exception {
    TaskContext task = TaskContext.current();
    check(
        !Thread.currentThread().isInterrupted() || task.isCancelled(),
        "it met another task's interrupt");
    switch (habit) {
      case RETURNS -> {}
      case THROWS -> throw new IOException("down");
      case THROWS_AN_ERROR -> throw new NoClassDefFoundError("gone");
      case THROWS_ONCE -> {
        if (task.attempt() == 1) {
          throw new IOException("not yet");
        }
      }
      case INTERRUPTS_ITSELF -> Thread.currentThread().interrupt();
      case CANCELS_ITSELF -> pool.cancel(task.id());
      case WAITS_FOR_ITS_INTERRUPT -> new CountDownLatch(1).await();
    }
  }

  private void checkOutcome(Sent one) {
    Outcome outcome = one.call.await();
    int runs = one.call.runs.get();
    boolean isTrue =
        switch (outcome) {
          // A stage is completed by its own function, which may get there before a cancel does.
          case SUCCEEDED ->
              one.returned.get() && (one.habit != Habit.CANCELS_ITSELF || one.way == Way.STAGE);
          case THREW -> runs == one.mostRuns && one.habit.name().startsWith("THROWS");
          case REFUSED -> runs == 0;
          case CALLED_OFF -> true;
        };
    String what = "%s of %s that %s".formatted(one.way, one.call.type, one.habit);
    check(isTrue && runs <= one.mostRuns, what + " " + outcome + " after " + runs + " runs");
    check(one.call.timesTold.get() == 1, what + " was told twice");
  }

  private void check(boolean holds, String fault) {
    if (!holds) {
      faults.add(fault);
    }
  }

  List<String> faults() {
    return faults;
  }
}
