package dev.tidepool.adopt;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.PoolObserver;
import dev.tidepool.api.Sizing;
import dev.tidepool.pool.Pool;
import dev.tidepool.util.Log;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/**
 * Logs what each call site has done: after a minute, then every ten, and at the end. Safe on any
 * thread.
 */
final class Findings implements PoolObserver {
  private static final long FIRST_MS = 60_000;
  private static final long PERIOD_MS = 600_000;
  private static final int MOST_SITES = 20;

  /**
   * Times are nanoseconds. {@code inOrder} is the part of the wait that was spent in ordered
   * queues.
   */
  private record Totals(long tasks, long waited, long inOrder, long longestWait, long ran) {
    Totals plus(Totals other) {
      return new Totals(
          tasks + other.tasks,
          waited + other.waited,
          inOrder + other.inOrder,
          Math.max(longestWait, other.longestWait),
          ran + other.ran);
    }
  }

  private final Pool pool;
  private final Map<String, Totals> recent = new ConcurrentHashMap<>();
  private final Thread atExit = new Thread(() -> reportAll(System.err::println));
  private final long startedAt = System.nanoTime();

  // Owned by this object's monitor.
  private final Map<String, Totals> earlier = new HashMap<>();
  private long reportedAt = startedAt;

  Findings(Pool pool) {
    this.pool = pool;
    pool.runtime.observers.add(this);
    pool.home.after(FIRST_MS, this::reportRecent);
    pool.home.every(PERIOD_MS, this::reportRecent);
    try {
      // To standard error, since the log may already be closed by then.
      Runtime.getRuntime().addShutdownHook(atExit);
    } catch (IllegalStateException alreadyExiting) {
      // There will be little to report.
    }
  }

  @Override
  public void attempted(String type, long waitNanos, long runNanos) {
    recent.merge(type, new Totals(1, waitNanos, 0, waitNanos, runNanos), Totals::plus);
  }

  void waitedInOrder(String type, long nanos) {
    recent.merge(type, new Totals(0, 0, nanos, 0, 0), Totals::plus);
  }

  void close() {
    try {
      if (Runtime.getRuntime().removeShutdownHook(atExit)) {
        reportAll(Log::info);
      }
    } catch (IllegalStateException exiting) {
      // The hook reports.
    }
  }

  private synchronized void reportRecent() {
    report(takeRecent(), reportedAt, Log::info);
    reportedAt = System.nanoTime();
  }

  private synchronized void reportAll(Consumer<String> out) {
    takeRecent();
    report(earlier, startedAt, out);
  }

  private Map<String, Totals> takeRecent() {
    Map<String, Totals> taken = new HashMap<>();
    recent
        .keySet()
        .forEach(type -> taken.merge(type, requireNonNull(recent.remove(type)), Totals::plus));
    taken.forEach((type, totals) -> earlier.merge(type, totals, Totals::plus));
    return taken;
  }

  private void report(Map<String, Totals> sites, long since, Consumer<String> out) {
    sites.values().removeIf(totals -> totals.tasks == 0);
    if (sites.isEmpty()) {
      return;
    }
    double elapsed = (double) (System.nanoTime() - since);
    double ran = sites.values().stream().mapToDouble(Totals::ran).sum();
    List<Map.Entry<String, Totals>> busiestFirst =
        sites.entrySet().stream()
            .sorted(Comparator.comparingLong(site -> -site.getValue().ran))
            .toList();
    out.accept(
        format(
                "%s: in %.0f s, %d call sites kept %.1f workers busy on average",
                pool.name, elapsed / 1e9, sites.size(), ran / elapsed)
            + (sites.size() > MOST_SITES ? "; these are the " + MOST_SITES + " busiest" : ""));
    for (Map.Entry<String, Totals> site :
        busiestFirst.subList(0, Math.min(MOST_SITES, sites.size()))) {
      Totals its = site.getValue();
      out.accept(
          format(
              "%s: %s: %.1f a second; waits %.1f ms (longest %.0f); runs %.1f ms; %.0f%% of the workers' time; it %s",
              pool.name,
              site.getKey(),
              its.tasks * 1e9 / elapsed,
              its.waited / 1e6 / its.tasks,
              its.longestWait / 1e6,
              its.ran / 1e6 / its.tasks,
              100 * its.ran / ran,
              pool.scheduler
                  .evidence(pool.types.lane(site.getKey()))
                  .conclusion()
                  .substring(site.getKey().length() + 1)));
    }
    advise(busiestFirst, ran, out);
  }

  private void advise(
      List<Map.Entry<String, Totals>> busiestFirst, double ran, Consumer<String> out) {
    String ordered = heldUp(busiestFirst, Totals::inOrder);
    if (!ordered.isEmpty()) {
      out.accept(
          format(
              "%s: these waited for earlier tasks of their verticles, which run one at a time: %s. No limit changes that. If their order does not matter, pass false to executeBlocking or blockingHandler, or deploy more instances.",
              pool.name, ordered));
    }
    // Under limits, a call site waits for its own tasks. In Vert.x's one queue, it waits for all.
    String others =
        heldUp(busiestFirst.subList(1, busiestFirst.size()), its -> its.waited - its.inOrder);
    if (pool.options.getSizing() == Sizing.OBSERVE
        && !others.isEmpty()
        && 2 * busiestFirst.get(0).getValue().ran > ran) {
      out.accept(
          format(
              "%s: %s took most of the workers' time, and these waited for a worker: %s. With -Dtidepool.adopt=limit, each gets workers of its own.",
              pool.name, busiestFirst.get(0).getKey(), others));
    }
  }

  /**
   * The call sites whose tasks waited, in this way, for over 10 ms and for longer than they ran.
   */
  private static String heldUp(List<Map.Entry<String, Totals>> sites, ToLongFunction<Totals> wait) {
    return sites.stream()
        .filter(
            site ->
                wait.applyAsLong(site.getValue())
                    > Math.max(site.getValue().ran, 10_000_000 * site.getValue().tasks))
        .map(Map.Entry::getKey)
        .limit(MOST_SITES)
        .collect(Collectors.joining(", "));
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency.
  private static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }
}
