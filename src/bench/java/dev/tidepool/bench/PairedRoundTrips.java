package dev.tidepool.bench;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/**
 * The routes of {@link RoundTripBench} in turns within one JVM. On few cores, where the threads
 * happen to land sways a whole JMH fork by more than the routes differ.
 */
public final class PairedRoundTrips {
  private static final int WARM_ROUNDS = 200;
  private static final int ROUNDS = 201;

  private PairedRoundTrips() {}

  /** Each pair has a JVM of its own. */
  static void run() throws IOException {
    for (String pair :
        List.of(
            "tidepool vertx",
            "tidepool-typed vertx",
            "tidepool-typed-mixed vertx",
            "tidepool-typed-crowded tidepool-typed",
            "tidepool-bus vertx-bus",
            "tidepool-bus-watched tidepool-bus")) {
      System.out.print(Bench.fork(PairedRoundTrips.class, "-Xmx1g", pair.split(" ", 2)));
    }
  }

  public static void main(String[] routes) {
    compare(routes[0], routes[1]);
  }

  private static void compare(String route, String peerRoute) {
    RoundTripBench subject = start(route);
    RoundTripBench peer = start(peerRoute);
    double[] ratios =
        IntStream.range(0, WARM_ROUNDS + ROUNDS)
            .mapToDouble(round -> nanos(peer) / nanos(subject))
            .toArray();
    double[] sorted = Arrays.stream(ratios).skip(WARM_ROUNDS).sorted().toArray();
    System.out.printf(
        Locale.ROOT,
        "%s: %.2f of %s (quartiles %.2f, %.2f)%n",
        route,
        sorted[ROUNDS / 2],
        peerRoute,
        sorted[ROUNDS / 4],
        sorted[3 * ROUNDS / 4]);
    subject.stop();
    peer.stop();
  }

  private static RoundTripBench start(String route) {
    RoundTripBench bench = new RoundTripBench();
    bench.route = route;
    bench.start();
    return bench;
  }

  private static double nanos(RoundTripBench bench) {
    long start = System.nanoTime();
    bench.calls();
    return (double) (System.nanoTime() - start);
  }
}
