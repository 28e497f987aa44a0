package dev.tidepool.agent;

import static dev.tidepool.agent.Findings.format;

import dev.tidepool.adopt.Adoption;
import dev.tidepool.agent.Findings.Site;
import dev.tidepool.api.PoolOptions;
import java.util.List;
import java.util.Optional;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What would shorten the waits in one report of the {@link Findings}.
 *
 * @param sites the busiest first
 * @param crowding while calls waited, the share of the running ones that stood in a line or
 *     computed
 */
record Advice(String pool, Settings.Mode mode, int threads, List<Site> sites, double crowding) {
  private static final int MOST_NAMED = 20;

  /** A shorter mean wait is not worth a word, in nanoseconds. */
  private static final long NOTICEABLE = 10_000_000;

  /** With this share of the threads in a line or computing, further ones would only join them. */
  private static final double CROWDED = 0.15;

  List<String> sentences() {
    return Stream.of(ordered(), limit(), grow()).flatMap(Optional::stream).toList();
  }

  private Optional<String> ordered() {
    return heldUp(sites, Findings.Totals::inOrder)
        .map(
            names ->
                "these waited for earlier tasks of their verticles, which run one at a time: "
                    + names
                    + ". More threads do not change that. If their order does not matter, pass false"
                    + " to executeBlocking or blockingHandler, or deploy more instances.");
  }

  private Optional<String> limit() {
    Site busiest = sites.get(0);
    if (mode != Settings.Mode.OBSERVE || 2 * busiest.totals().ran() <= sum(Findings.Totals::ran)) {
      return Optional.empty();
    }
    return heldUp(sites.subList(1, sites.size()), Findings.Totals::forWorker)
        .map(
            names ->
                busiest.name()
                    + " took most of the workers' time, and these waited for a worker: "
                    + names
                    + (!pool.equals(Adoption.POOL)
                        ? ". A pool of their own would spare them that."
                        : threads > 1 ? ". Under limit, they would not wait behind it." : "."));
  }

  /** By Little's law, the calls that ran or waited are as many as the threads that they wanted. */
  private Optional<String> grow() {
    double ran = sum(Findings.Totals::ran);
    double waited = sum(Findings.Totals::forWorker);
    double calls = sum(Findings.Totals::tasks);
    int most = new PoolOptions().getMaxWorkers();
    if (mode == Settings.Mode.GROW
        || threads >= most
        || waited < Math.max(ran / 2, NOTICEABLE * calls)) {
      return Optional.empty();
    }
    String waits =
        format(
            "calls waited %.0f ms for a worker and then ran %.0f ms",
            waited / calls / 1e6, ran / calls / 1e6);
    if (crowding >= CROWDED || sites.get(0).hasShownLimit()) {
      return Optional.of(
          waits
              + ", but more threads would not help: "
              + (crowding >= CROWDED
                  ? format(
                      "%.0f%% of the running calls stood in line, as for a connection, or computed.",
                      100 * crowding)
                  : sites.get(0).name() + " only got slower with more at once."));
    }
    double gain = Math.min((waited + ran) / ran, (double) most / threads);
    return Optional.of(
        format(
            "%s, and hardly any stood in line or computed. If what they call can take about %.0f at"
                + " once, %s would make them about %.1f times as fast.",
            waits,
            gain * threads,
            pool.equals(Adoption.POOL) ? "grow" : "a pool of that size",
            gain));
  }

  private double sum(ToLongFunction<Findings.Totals> figure) {
    return sites.stream().mapToDouble(site -> (double) figure.applyAsLong(site.totals())).sum();
  }

  /** The call sites whose tasks waited noticeably in this way, and for longer than they ran. */
  private static Optional<String> heldUp(List<Site> sites, ToLongFunction<Findings.Totals> wait) {
    return Optional.of(
            sites.stream()
                .filter(
                    site ->
                        wait.applyAsLong(site.totals())
                            > Math.max(site.totals().ran(), NOTICEABLE * site.totals().tasks()))
                .map(Site::name)
                .limit(MOST_NAMED)
                .collect(Collectors.joining(", ")))
        .filter(names -> !names.isEmpty());
  }
}
