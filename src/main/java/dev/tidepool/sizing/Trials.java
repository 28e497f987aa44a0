package dev.tidepool.sizing;

import org.jspecify.annotations.Nullable;

/**
 * Compares throughput at a low and a high limit, which take turns in slots of the wall clock.
 *
 * <p>So all types and nodes try more at the same moment, and each measures what their total gains.
 * One that tried alone would always gain, at the others' cost, however full the downstream was.
 */
final class Trials {
  /**
   * @param elasticity the relative gain in throughput over the relative gain in concurrency: 1
   *     where work scales, 0 on a plateau and negative in a collapse
   * @param error its standard error
   * @param moved the logarithm of the ratio between the two concurrencies
   * @param reached the higher of them
   */
  record Result(double elasticity, double error, double moved, double reached) {}

  /** 67 ms: well above the error of synchronized clocks. */
  private static final long SHORTEST_SLOT = 1L << 26;

  private static final int RUNS_PER_SLOT = 4;

  /** Only of tasks that started under these trials, and so not in the crowd that led to them. */
  private final RunTimes runs = new RunTimes();

  private long firstStartAt = Long.MAX_VALUE;

  private SampleWindow slot = new SampleWindow();
  private SampleWindow low = new SampleWindow();
  private SampleWindow high = new SampleWindow();
  private long wantedSlotLength = SHORTEST_SLOT;
  private long number;
  private long slotEndsAt;

  /** The first third of a slot is left out, since the last slot's tasks still run in it. */
  private long measuredFrom = Long.MAX_VALUE;

  /** Of run times, over many slots: one slot often misses the long tail. */
  private double spread;

  private double noise;
  private int running;
  private long accountedTo;

  long wantedSlotLength() {
    return wantedSlotLength;
  }

  long slotEndsAt() {
    return slotEndsAt;
  }

  /** The standard error of the logarithm of the ratio between two slots' throughputs. */
  double noise() {
    return noise;
  }

  void started(int level, long now) {
    account(now, level);
    firstStartAt = Math.min(firstStartAt, now);
  }

  void finished(int level, long startedAt, long now, Outcome outcome) {
    account(now, Math.max(0, running - 1));
    if (startedAt < firstStartAt || outcome == Outcome.THROTTLED) {
      return;
    }
    if (outcome != Outcome.FAILED || now - startedAt > runs.mean()) {
      runs.add(now - startedAt);
    }
    if (now >= measuredFrom) {
      slot.add(level, now - startedAt, outcome == Outcome.SUCCEEDED);
    }
  }

  private void account(long now, int runningFromNow) {
    if (now > measuredFrom) {
      slot.addTime(running, now - Math.max(accountedTo, measuredFrom));
    }
    accountedTo = now;
    running = runningFromNow;
  }

  /** Ends the slot if its time is over, or if tasks have become far too quick for its length. */
  boolean endSlot(boolean wasHigh, Load load) {
    account(load.now(), load.running());
    // Among mostly quick tasks, it is the slow ones that a slot must outlast.
    double run = Math.max(runs.mean(), runs.typical() - 4 * runs.mean());
    long needed = Math.max(SHORTEST_SLOT, (long) (RUNS_PER_SLOT * run));
    if (run == 0 || (load.now() < slotEndsAt && 4 * needed > wantedSlotLength)) {
      return false;
    }
    wantedSlotLength = roundToPowerOfTwo(needed, load.wallClock());
    if (wasHigh == (number % 2 == 1)) {
      // Otherwise this one was resting, and out of step with the others.
      (wasHigh ? high : low).addAll(slot);
    }
    spread += slot.count() < 2 ? 0 : (slot.spread() - spread) * Math.min(0.5, slot.count() / 200.0);
    return true;
  }

  /**
   * Rounds up or down by a draw that all nodes make alike. With a fixed threshold, nodes whose run
   * times lie near it would get slots of different lengths, and never see each other.
   */
  private static long roundToPowerOfTwo(long length, long wallClock) {
    long below = Long.highestOneBit(length);
    // Multiples of the golden ratio spread evenly between 0 and 1.
    double draw = (((wallClock / (8 * below)) * 0x9E3779B97F4A7C15L) >>> 11) * 0x1p-53;
    return length > below * (1 + draw) ? 2 * below : below;
  }

  /**
   * Returns the slot's number, which is the same on every node. Odd ones are for the high limit.
   */
  long beginSlot(Load load) {
    // The longest that any type wants, unless that one is so slow that it would stall this one.
    long length =
        Long.highestOneBit(wantedSlotLength | (load.slotLengths() & (16 * wantedSlotLength - 1)));
    slotEndsAt = load.now() + length - load.wallClock() % length;
    measuredFrom = load.now() + length / 3;
    slot = new SampleWindow();
    number = load.wallClock() / length;
    return number;
  }

  /**
   * What the slots since the last {@link #startOver} show of limits this far apart, if anything.
   */
  @Nullable Result result(double swing) {
    if (Math.min(low.count(), high.count()) < 4) {
      return null;
    }
    boolean byCounting = low.isScattered() || high.isScattered();
    double moved =
        Math.log(byCounting ? high.concurrency() / low.concurrency() : high.level() / low.level());
    if (moved < swing / 3 || low.successes() + high.successes() == 0) {
      // Demand set the concurrency and the limit did not, or an outage hides what it does.
      startOver();
      return null;
    }
    double leastSpread = Math.max(spread, Math.min(low.spread(), high.spread()));
    noise = Math.sqrt(2 * leastSpread / Math.max(1, slot.count()));
    return new Result(
        1 - (high.cost(byCounting) - low.cost(byCounting)) / moved,
        Math.sqrt(low.variance(spread) + high.variance(spread)) / moved,
        moved,
        high.level());
  }

  void startOver() {
    low = new SampleWindow();
    high = new SampleWindow();
  }
}
