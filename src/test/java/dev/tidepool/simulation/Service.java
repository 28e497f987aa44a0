package dev.tidepool.simulation;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.Sizing;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;

/**
 * A whole service, drawn at random: up to three downstreams, each with some types of requests, and
 * perhaps a batch, a tenant that floods, and a type that goes on to a healthy API afterwards. The
 * requests ask for well under the capacity, so pools sized by hand would lose none of them.
 */
final class Service {
  /**
   * What came of it.
   *
   * @param served the share of its tasks that succeeded, for the requests that fared worst
   * @param slowdown their worst p99, as a multiple of what their calls would take alone
   * @param used the share of its capacity that was used, for the flooded downstream that did least
   */
  record Result(double served, double slowdown, double used) {}

  /** Calls a second at most for each type, which keeps a service quick to simulate. */
  private static final double BUSIEST = 200;

  /** The types that call one downstream, and how many calls it can work on at once. */
  private record Users(List<Traffic> all, int size) {}

  final Simulator simulator;
  final List<Traffic> requests = new ArrayList<>();
  private final List<Users> flooded = new ArrayList<>();
  private final StringBuilder description = new StringBuilder();
  private final Random draws;

  Service(long seed, boolean named, PoolOptions options) {
    draws = new Random(new SplittableRandom(seed).nextLong());
    simulator = new Simulator(seed, 1, 2, options);
    for (int i = draws.nextInt(3); i >= 0; i--) {
      addDownstream("d" + i, named);
    }
  }

  static Result underTidepool(long seed, boolean named) {
    return new Service(seed, named, new PoolOptions()).run();
  }

  static Result underTwentyThreads(long seed) {
    return new Service(seed, false, new PoolOptions().setSizing(Sizing.DEMAND).setMaxWorkers(20))
        .run();
  }

  private void addDownstream(String name, boolean named) {
    int size = (int) between(6, 40);
    boolean isPooled = draws.nextInt(4) > 0;
    Downstream downstream = simulator.downstream();
    if (isPooled) {
      downstream.pooled(size).barging = draws.nextBoolean();
    } else {
      downstream.database(size);
    }
    description.append(
        "%n%s: size=%d pooled=%b barging=%b".formatted(name, size, isPooled, downstream.barging));
    List<Traffic> users = new ArrayList<>();
    int types = 1 + draws.nextInt(6);
    double places = size * draws.nextDouble(0.05, 0.35) / types;
    double ms = Math.max(between(4, 60), 1_000 * places / BUSIEST);
    for (int i = 0; i < types; i++) {
      users.add(request(name + "-live" + i, downstream, ms * between(1, 3), places));
    }
    if (isPooled && draws.nextInt(3) == 0) {
      double callMs = between(2, 10);
      double elsewhereMs = between(100, 1_000);
      double perSecond = Math.min(between(3, 50) * 1_000 / elsewhereMs, 50 * size / callMs);
      users.add(
          request(name + "-errand", downstream, callMs, perSecond * callMs / 1_000)
              .then(simulator.downstream(), elsewhereMs)
              .deadline((long) (1_000 + 10 * elsewhereMs)));
    }
    int floods = draws.nextInt(5);
    for (int i = 0; i < (floods == 1 ? 2 : floods > 1 ? 1 : 0); i++) {
      users.add(floods == 2 ? tenant(users.get(0), size) : batch(name + "-batch" + i, downstream));
    }
    users.forEach(user -> user.named(named ? name : null));
    if (floods > 0) {
      flooded.add(new Users(users, size));
    }
  }

  private Traffic request(String type, Downstream downstream, double ms, double places) {
    Traffic traffic = simulator.traffic(type, downstream, ms).sigma(draws.nextDouble(0.2, 0.6));
    traffic.tenants("quiet", draws.nextBoolean() ? 0 : (int) between(2, 1_000));
    requests.add(traffic.deadline((long) Math.max(1_000, 20 * ms)).flow(1_000 * places / ms));
    description.append("%n  %s: %.0f ms, %.2f places".formatted(type, ms, places));
    return traffic;
  }

  /** It begins after the requests. Some batches spend a part of their time between their calls. */
  private Traffic batch(String type, Downstream downstream) {
    Traffic batch = simulator.traffic(type, downstream, between(30, 1_000));
    if (draws.nextInt(3) == 0) {
      batch.then(simulator.downstream(), batch.workMs * between(0.02, 0.3));
    }
    int callers = (int) between(100, 1_000);
    simulator.time.after(between(100, 4_000), () -> batch.callers(callers));
    description.append("%n  %s: %.0f ms, then %.0f".formatted(type, batch.workMs, batch.secondMs));
    return batch;
  }

  /** One tenant of a type of requests, which sends more than the downstream can do. */
  private Traffic tenant(Traffic quiet, int size) {
    Traffic flood = simulator.traffic(quiet.type, quiet.downstream, quiet.workMs * between(1, 4));
    flood.tenants("loud", 1).deadline(quiet.options.getDeadlineMs());
    double perSecond = between(1.2, 3) * 1_000 * size / flood.workMs;
    simulator.time.after(between(100, 4_000), () -> flood.flow(perSecond));
    description.append("%n  a tenant of %s: %.0f ms".formatted(quiet.type, flood.workMs));
    return flood;
  }

  Result run() {
    simulator.run(12_000).run(20_000);
    return new Result(
        requests.stream().mapToDouble(traffic -> 1 - traffic.lost()).min().orElseThrow(),
        requests.stream().mapToDouble(Service::slowdown).max().orElseThrow(),
        flooded.stream().mapToDouble(Service::used).min().orElse(1));
  }

  /** The 99th percentile of a lognormal is 2.33 deviations above its median. */
  static double slowdown(Traffic traffic) {
    double sigma = traffic.sigma;
    return traffic.p99()
        / (traffic.workMs + traffic.secondMs)
        / Math.exp(2.33 * sigma - sigma * sigma / 2);
  }

  private static double used(Users users) {
    return users.all.stream().mapToDouble(user -> user.perSecond() * user.workMs).sum()
        / 1_000
        / users.size;
  }

  private double between(double low, double high) {
    return low * Math.pow(high / low, draws.nextDouble());
  }

  @Override
  public String toString() {
    return description.toString();
  }
}
