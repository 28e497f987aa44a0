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

/**
 * Logs what each call site has done: after a minute, then every ten, and at the end. Safe on any
 * thread.
 */
final class Findings implements PoolObserver {
  private static final long FIRST_MS = 60_000;
  private static final long PERIOD_MS = 600_000;
  private static final int MOST_SITES = 20;

  /** Times are nanoseconds. */
  private record Totals(long tasks, long waited, long longestWait, long ran) {
    Totals plus(Totals other) {
      return new Totals(
          tasks + other.tasks,
          waited + other.waited,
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
    recent.merge(type, new Totals(1, waitNanos, waitNanos, runNanos), Totals::plus);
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
    // Under limits, a call site waits for its own tasks. In Vert.x's one queue, it waits for all.
    List<String> kept =
        busiestFirst.stream()
            .skip(1)
            .filter(
                site ->
                    site.getValue().waited
                        > Math.max((double) site.getValue().ran, 10e6 * site.getValue().tasks))
            .map(Map.Entry::getKey)
            .limit(MOST_SITES)
            .toList();
    if (pool.options.getSizing() == Sizing.OBSERVE
        && !kept.isEmpty()
        && 2 * busiestFirst.get(0).getValue().ran > ran) {
      out.accept(
          format(
              "%s: %s took most of the workers' time, while %s waited for longer than it took to run. With -Dtidepool.adopt=limit, each gets workers of its own.",
              pool.name, busiestFirst.get(0).getKey(), String.join(" and ", kept)));
    }
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency.
  private static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }
}
