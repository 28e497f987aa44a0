package dev.tidepool.simulation;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.stream.IntStream;

/**
 * One type's tasks: how they arrive, what they do, and what became of them. Times are milliseconds.
 */
final class Traffic {
  final String type;
  final Downstream downstream;
  final TaskOptions options = new TaskOptions();
  final TypeOptions typeOptions = new TypeOptions();

  /** What a task calls after it has given its connection back, if anything, and for how long. */
  Downstream second;

  double secondMs;

  /** Its tasks are spread over so many tenants. */
  int tenants;

  String tenantPrefix = "";

  double workMs;
  double cpuMs;
  double sigma = 0.3;

  /** The share of tasks that take {@link #slowFactor} times as long as {@link #workMs}. */
  double slowShare;

  double slowFactor = 1;

  /** How many tasks arrive together. */
  int clump = 1;

  /** The share of tasks that hang, and for how long before they fail. */
  double hangingShare;

  double hangMs = Double.POSITIVE_INFINITY;

  /** What a throttled task is told to wait. */
  long pauseMs = 100;

  /** The share that take a hundredth of the time and never meet the downstream. */
  double quickShare;

  /** No task returns until this many run together. */
  int barrier;

  final List<Runnable> atBarrier = new ArrayList<>();

  // Since the simulator last began to measure.
  int done;
  int failed;
  int refused;
  int late;
  int throttled;
  final List<Double> latencies = new ArrayList<>();
  int[] doneByNode;

  private final Simulator simulator;
  private double perSecond;
  private int flows;
  private int sent;

  Traffic(Simulator simulator, String type, Downstream downstream, double workMs) {
    this.simulator = simulator;
    this.type = type;
    this.downstream = downstream;
    this.workMs = workMs;
    reset();
  }

  Traffic sigma(double spread) {
    sigma = spread;
    return this;
  }

  Traffic deadline(long ms) {
    options.setDeadlineMs(ms);
    return this;
  }

  /** Names its downstream, unless that is null. */
  Traffic named(String name) {
    if (name != null) {
      typeOptions.setDownstream(name);
    }
    return this;
  }

  Traffic then(Downstream next, double ms) {
    second = next;
    secondMs = ms;
    return this;
  }

  Traffic tenants(String prefix, int count) {
    tenantPrefix = prefix;
    tenants = count;
    return this;
  }

  /** The share of its tasks that did not succeed. */
  double lost() {
    return 1 - (double) done / Math.max(1, done + failed + refused + late);
  }

  /** Independent arrivals at this rate, in place of any before. */
  Traffic flow(double rate) {
    perSecond = rate;
    arriveLater(++flows);
    return this;
  }

  private void arriveLater(int flow) {
    if (perSecond > 0) {
      simulator.time.after(
          simulator.random.nextExponential() * 1_000 * clump / perSecond,
          () -> {
            if (flow == flows) {
              batch(clump);
              arriveLater(flow);
            }
          });
    }
  }

  Traffic batch(int tasks) {
    IntStream.range(0, tasks).forEach(i -> send(nextNode(), false));
    return this;
  }

  /** Each sends its next task to its own node when it has the outcome of its last. */
  Traffic callers(int callers) {
    IntStream.range(0, callers).forEach(i -> send(nextNode(), true));
    return this;
  }

  private int nextNode() {
    return sent++ % simulator.nodes.size();
  }

  private void send(int node, boolean again) {
    double sentAt = simulator.time.now;
    simulator
        .nodes
        .get(node)
        .submit(
            this,
            failure -> {
              if (failure == null || failure instanceof NoSuchElementException) {
                done++;
                doneByNode[node]++;
                latencies.add(simulator.time.now - sentAt);
              } else if (failure instanceof PoolException ours) {
                late += ours.reason().code() == 504 ? 1 : 0;
                refused += ours.reason().code() == 504 ? 0 : 1;
              } else {
                failed++;
              }
              if (again) {
                simulator.time.after(0.05, () -> send(node, true));
              }
            });
  }

  /** Lognormal with a mean of 1. Even the steadiest tasks vary a little. */
  double luck() {
    double spread = Math.max(0.005, sigma);
    return Math.exp(spread * simulator.random.nextGaussian() - spread * spread / 2);
  }

  double drawWorkMs() {
    boolean isSlow = slowShare > 0 && simulator.random.nextDouble() < slowShare;
    return workMs * luck() * (isSlow ? slowFactor : 1);
  }

  /** What a task asks of the downstream on average. */
  double meanWorkMs() {
    return workMs * (1 + slowShare * (slowFactor - 1)) * (1 - quickShare);
  }

  void reset() {
    done = 0;
    failed = 0;
    refused = 0;
    late = 0;
    throttled = 0;
    latencies.clear();
    doneByNode = new int[simulator.nodes.size()];
  }

  double perSecond() {
    return done * 1_000 / simulator.measuredMs;
  }

  /** Of what its downstream could do for it alone. */
  double share() {
    return perSecond() / downstream.capacity(meanWorkMs());
  }

  double p99() {
    return latencies.stream()
        .sorted()
        .skip(latencies.size() * 99L / 100)
        .findFirst()
        .orElse(Double.POSITIVE_INFINITY);
  }

  /** On the first node. */
  PoolStats.Type stats() {
    return simulator.nodes.get(0).scheduler.stats(true).types().get(type);
  }
}
