package dev.tidepool.agent;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.Evidence;
import dev.tidepool.api.PoolObserver;
import dev.tidepool.core.Scheduler;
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
  private static final long SAMPLE_MS = 250;
  private static final int MOST_SITES = 20;

  /**
   * Times are nanoseconds. {@code inOrder} is the part of the wait that was spent in ordered
   * queues.
   */
  record Totals(long tasks, long waited, long inOrder, long longestWait, long ran) {
    long forWorker() {
      return waited - inOrder;
    }

    Totals plus(Totals other) {
      return new Totals(
          tasks + other.tasks,
          waited + other.waited,
          inOrder + other.inOrder,
          Math.max(longestWait, other.longestWait),
          ran + other.ran);
    }
  }

  record Site(String name, Totals totals, boolean hasShownLimit) {}

  /** Sums over the samples that were taken while calls waited. */
  private record Crowding(long running, long crowded) {
    double shareSince(Crowding earlier) {
      return (double) (crowded - earlier.crowded) / Math.max(1, running - earlier.running);
    }
  }

  private final Pool pool;
  private final Settings.Mode mode;
  private final int threads;
  private final Map<String, Totals> recent = new ConcurrentHashMap<>();
  private final Thread atExit = new Thread(() -> reportAll(System.err::println));
  private final long startedAt = System.nanoTime();

  // Owned by this object's monitor.
  private final Map<String, Totals> earlier = new HashMap<>();
  private long reportedAt = startedAt;
  private Crowding crowding = new Crowding(0, 0);
  private Crowding crowdingReported = crowding;

  Findings(Pool pool, Settings.Mode mode, int threads) {
    this.pool = pool;
    this.mode = mode;
    this.threads = threads;
  }

  void start() {
    pool.home.every(SAMPLE_MS, this::sample);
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
    if (nanos > 0) {
      recent.merge(type, new Totals(0, 0, nanos, 0, 0), Totals::plus);
    }
  }

  private synchronized void sample() {
    Scheduler.Crowd crowd = pool.scheduler.crowd();
    crowding =
        new Crowding(
            crowding.running + crowd.running(), crowding.crowded + crowd.inLineOrComputing());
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
    report(takeRecent(), reportedAt, crowding.shareSince(crowdingReported), Log::info);
    crowdingReported = crowding;
    reportedAt = System.nanoTime();
  }

  private synchronized void reportAll(Consumer<String> out) {
    takeRecent();
    report(earlier, startedAt, crowding.shareSince(new Crowding(0, 0)), out);
  }

  private Map<String, Totals> takeRecent() {
    Map<String, Totals> taken = new HashMap<>();
    recent
        .keySet()
        .forEach(type -> taken.merge(type, requireNonNull(recent.remove(type)), Totals::plus));
    taken.forEach((type, totals) -> earlier.merge(type, totals, Totals::plus));
    return taken;
  }

  private void report(
      Map<String, Totals> totals, long since, double crowded, Consumer<String> out) {
    List<Site> sites =
        totals.entrySet().stream()
            .filter(site -> site.getValue().tasks > 0)
            .sorted(Comparator.comparingLong(site -> -site.getValue().ran))
            .map(
                site ->
                    new Site(
                        site.getKey(), site.getValue(), evidence(site.getKey()).limit() < threads))
            .toList();
    if (sites.isEmpty()) {
      return;
    }
    double elapsed = (double) (System.nanoTime() - since);
    double ran = sites.stream().mapToDouble(site -> (double) site.totals.ran).sum();
    Consumer<String> say = line -> out.accept(pool.name + ": " + line);
    say.accept(
        format(
                "in %.0f s, %d call sites kept %.1f workers busy on average",
                elapsed / 1e9, sites.size(), ran / elapsed)
            + (sites.size() > MOST_SITES ? "; these are the " + MOST_SITES + " busiest" : ""));
    sites.stream().limit(MOST_SITES).forEach(site -> say.accept(describe(site, elapsed, ran)));
    new Advice(pool.name, mode, threads, sites, crowded).sentences().forEach(say);
    List<String> unused = pool.scheduler.overridesOfNoType();
    if (!unused.isEmpty()) {
      say.accept(
          "these have bounds, but no call site of that name has run: " + String.join(", ", unused));
    }
  }

  private Evidence evidence(String site) {
    return pool.scheduler.evidence(pool.types.lane(site));
  }

  private String describe(Site site, double elapsed, double ran) {
    Totals its = site.totals;
    // The conclusion begins with the name, and the line where that is known.
    String conclusion = evidence(site.name).conclusion();
    String subject = pool.types.lane(site.name).title();
    return format(
        "%s: %.1f a second; waits %.1f ms (longest %.0f); runs %.1f ms; %.0f%% of the workers' time; it%s",
        subject,
        its.tasks * 1e9 / elapsed,
        its.waited / 1e6 / its.tasks,
        its.longestWait / 1e6,
        its.ran / 1e6 / its.tasks,
        100 * its.ran / ran,
        conclusion.startsWith(subject)
            ? conclusion.substring(subject.length())
            : ": " + conclusion);
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency.
  static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }
}
