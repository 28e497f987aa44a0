package dev.tidepool.sizing.knee;

/** The ways in which run times can grow as concurrency passes a knee. */
enum Curve {
  /** A connection pool: further calls wait their turn, which wastes nothing. */
  QUEUE(1, 0, 1, 1),
  /** The same with calls of mixed lengths, where one wait slows a quick call many times over. */
  MIXED_QUEUE(1, 0, 2, 0.1),
  /** A server that shares its processors among all calls. */
  SHARING(1, 0.08, 1, 1),
  /** A server that also loses much to contention. */
  THRASHING(1, 0.35, 1, 1),
  /** Calls begin to slow each other well before the knee. */
  GRADUAL(0.25, 0.05, 1, 1),
  /** The quick calls never reach the bottleneck, as behind a cache. */
  CACHED(0.8, 0.1, 0.1, 1),
  /** Other nodes supply much of the crowd, so this one's concurrency explains only a part. */
  SHARED(1.6, 0.1, 0.4, 0.4);

  /** How common it is, beside the others. These and the shapes are fitted. */
  final double prior;

  // How strongly the slowdown shows in the usual call, and in the calls that take the most time.
  final double inUsual;
  final double inLong;

  @SuppressWarnings("ImmutableEnumChecker") // A table that only the constructor writes.
  private final double[] slowdowns = new double[640];

  /** The waste is the capacity that is lost for each further multiple of the knee. */
  Curve(double prior, double waste, double inUsual, double inLong) {
    this.prior = prior;
    this.inUsual = inUsual;
    this.inLong = inLong;
    for (int i = 0; i < slowdowns.length; i++) {
      double multiple = Math.exp((i - 128) / 64.0);
      double crowd =
          name().equals("GRADUAL")
              ? Math.cbrt(1 + Math.pow(1.5 * multiple, 3))
              : Math.max(1, multiple);
      slowdowns[i] = Math.log(crowd * (1 + waste * (crowd - 1)));
    }
  }

  /** The logarithm of the slowdown, given that of the concurrency divided by the knee. */
  double slowdown(double excess) {
    return slowdowns[(int) Math.max(0, Math.min(slowdowns.length - 1, 128.5 + 64 * excess))];
  }
}
