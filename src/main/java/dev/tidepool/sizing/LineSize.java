package dev.tidepool.sizing;

/**
 * How many tasks fit past a line. While the line stands, that is simply how many are past it. But
 * the limit keeps the line from standing, so a connection pool that has grown would go unnoticed.
 * If tasks are held back and no line has been seen for a while, the size therefore rises in growing
 * steps until one is. That while doubles each time that the line is still there.
 */
public final class LineSize {
  /** The weight of one look, which may catch a task between two states. */
  private static final double WEIGHT = 0.25;

  private static final long FIRST_PATIENCE = 4_000_000_000L;
  private static final long MOST_PATIENCE = 16 * FIRST_PATIENCE;
  private static final long SHORTEST_STEP = 100_000_000;

  private double size;
  private double whenLastSeen;

  /** How many more tasks than the size may run; below 0 while they give way. */
  private int slack = 1;

  private long patience = FIRST_PATIENCE;
  private long risesAt;
  private int step;

  public LineSize(int size, long now) {
    this.size = size;
    whenLastSeen = size;
    risesAt = now + patience;
  }

  public int places() {
    return (int) Math.max(1, Math.round(size));
  }

  /** The most tasks that may run. */
  int limit() {
    return Math.max(1, places() + slack);
  }

  /** A short line keeps every connection busy, and the size under measurement. */
  private int shortLine() {
    return 1 + places() / 16;
  }

  /** Whether far more tasks than its size have run without a line. */
  public boolean isGone() {
    return size > 2 * whenLastSeen + 2;
  }

  /**
   * A look has seen the line stand.
   *
   * @param strangers the tasks in it that are not held to this size
   * @param isJumped whether later tasks have got past it first. At HikariCP, a worker that has just
   *     given a connection back mostly gets it again, so the line moves only if a worker stays
   *     away.
   */
  public void stands(int past, int strangers, boolean isJumped, long now) {
    boolean gaveWay = slack < 0;
    int forStrangers = Math.min(strangers, 1 + places() / 4);
    // In a fair line it is the strangers who would crowd out the others.
    slack = isJumped ? -forStrangers : shortLine() + forStrangers;
    if (gaveWay) {
      return;
    }
    // A rise was only a test, and is over.
    size = step > 0 ? past : size + WEIGHT * (past - size);
    patience = step > 0 ? Math.min(MOST_PATIENCE, 2 * patience) : patience;
    whenLastSeen = size;

    risesAt = now + patience;
    step = 0;
  }

  /** A look has seen no line. {@code holdsBack} is whether the size makes tasks wait. */
  public void isEmpty(int past, boolean holdsBack, double longestRun, long now) {
    size += WEIGHT * Math.max(0, past - size);
    slack = shortLine();
    if (holdsBack && now >= risesAt) {
      step = Math.max(1, 2 * step);
      size += step;
      risesAt = now + (long) Math.max(SHORTEST_STEP, Math.min(FIRST_PATIENCE, longestRun));
    }
  }
}
