package dev.tidepool.simulation;

import dev.tidepool.api.PoolOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.function.LongToDoubleFunction;
import java.util.stream.LongStream;

/**
 * A seeded service in simulated time: nodes that each run the real scheduler, their traffic and its
 * downstreams.
 */
final class Simulator {
  /** How far a node's wall clock may be off, either way. */
  private static final double SKEW_MS = 5;

  final Timeline time = new Timeline();
  final Random random;
  final List<Node> nodes = new ArrayList<>();
  double measuredMs;

  private final List<Traffic> traffic = new ArrayList<>();

  Simulator(long seed) {
    this(seed, 1, 2, new PoolOptions());
  }

  Simulator(long seed, int nodeCount, int cores, PoolOptions options) {
    random = new Random(new SplittableRandom(seed).nextLong());
    double epochMs = 1e9 * (1 + random.nextDouble());
    for (int i = 0; i < nodeCount; i++) {
      nodes.add(
          new Node(time, random, options, cores, epochMs + random.nextDouble(-SKEW_MS, SKEW_MS)));
    }
  }

  /** The sizer experiments, so one run may be lucky or unlucky. */
  static double medianOfSeeds(LongToDoubleFunction figure) {
    return medianOfSeeds(5, figure);
  }

  static double medianOfSeeds(int seeds, LongToDoubleFunction figure) {
    return LongStream.range(0, seeds).mapToDouble(figure).sorted().toArray()[seeds / 2];
  }

  Downstream downstream() {
    return new Downstream(time, random);
  }

  Traffic traffic(String type, Downstream downstream, double workMs) {
    Traffic added = new Traffic(this, type, downstream, workMs);
    traffic.add(added);
    return added;
  }

  /** Runs on for so long. Every figure then covers that time alone. */
  Simulator run(double ms) {
    traffic.forEach(Traffic::reset);
    nodes.forEach(node -> node.peakComputing = node.computing);
    nodes.forEach(node -> node.limitChanges.clear());
    measuredMs = ms;
    time.runUntil(time.now + ms);
    return this;
  }
}
