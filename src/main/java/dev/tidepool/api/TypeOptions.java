package dev.tidepool.api;

import dev.tidepool.util.Check;
import org.jspecify.annotations.Nullable;

/**
 * Limits on all tasks of one type together, and the defaults of each. Waiting on them holds no
 * thread.
 */
public final class TypeOptions {
  private @Nullable String downstream;
  private int minConcurrency = 1;
  private int maxConcurrency = Integer.MAX_VALUE;
  private double ratePerSecond = Double.POSITIVE_INFINITY;
  private TaskOptions defaults = new TaskOptions();

  /** No cap, no rate limit and no defaults. */
  public TypeOptions() {}

  /** See {@link #setDownstream}; null if the type is its own downstream. */
  public @Nullable String getDownstream() {
    return downstream;
  }

  /**
   * What its tasks call. Types that name one downstream share its learnt limit, its quota and its
   * throttling pauses. A type that names none is a downstream of its own name.
   */
  public TypeOptions setDownstream(String downstream) {
    this.downstream = Check.name("downstream", downstream);
    return this;
  }

  /** See {@link #setMinConcurrency}. */
  public int getMinConcurrency() {
    return minConcurrency;
  }

  /**
   * The lowest that its learnt limit goes, unless its downstream refuses more. It keeps no thread.
   */
  public TypeOptions setMinConcurrency(int minConcurrency) {
    this.minConcurrency = Check.count("minConcurrency", minConcurrency, 1, maxConcurrency);
    return this;
  }

  /** See {@link #setMaxConcurrency}; {@link Integer#MAX_VALUE} for no cap. */
  public int getMaxConcurrency() {
    return maxConcurrency;
  }

  /** The most tasks of this type on workers at once. No cap by default. */
  public TypeOptions setMaxConcurrency(int maxConcurrency) {
    this.maxConcurrency =
        Check.count("maxConcurrency", maxConcurrency, minConcurrency, Integer.MAX_VALUE);
    return this;
  }

  /** See {@link #setRatePerSecond}; infinite for no limit. */
  public double getRatePerSecond() {
    return ratePerSecond;
  }

  /** The most attempts that start a second, evenly spaced. No limit by default. */
  public TypeOptions setRatePerSecond(double ratePerSecond) {
    if (Double.isNaN(ratePerSecond) || ratePerSecond < 1e-6) {
      throw Check.invalid("ratePerSecond", "at least 0.000001", ratePerSecond);
    }
    this.ratePerSecond = ratePerSecond;
    return this;
  }

  /** See {@link #setDefaults}. */
  public TaskOptions getDefaults() {
    return defaults;
  }

  /** What a task of this type gets for each option that it does not set. */
  public TypeOptions setDefaults(TaskOptions defaults) {
    if (defaults.getId() != null) {
      throw Check.invalid("id", "left out of a type's defaults", defaults.getId());
    }
    this.defaults = defaults.withDefaults(new TaskOptions());
    return this;
  }
}
