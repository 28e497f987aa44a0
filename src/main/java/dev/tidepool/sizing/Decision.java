package dev.tidepool.sizing;

import java.util.Locale;

/**
 * What a limiter has concluded. It leaves out the trials that move the limit from moment to moment.
 *
 * @param limit about how many tasks run at once, at most
 * @param from with {@code to}, the range in which a knee lies with a probability of 80%; without a
 *     knee, {@code to} is the highest concurrency that was measured of late
 * @param perSecond the pace of starts that the downstream allows; infinite if it has set none
 */
public record Decision(Cause cause, int limit, int from, int to, double perSecond) {
  /** What sets the limit. Each sentence follows the name of a downstream. */
  public enum Cause {
    NO_KNEE("has shown no limit yet; it has been measured with up to %4$d at once"),
    KNEE(
        "is fastest at about %d at once (80%% sure of %3$d to %4$d); with more, its tasks took longer"),
    LINE("has room for %d at once; any more stood in line, as for a connection"),
    MAXIMUM("may run up to %d at once, which is all that it is allowed"),
    MINIMUM("is kept at its floor of %d at once"),
    SUGGESTED(
        "would be tried at about %d at once: with up to %4$d, its tasks took longer and no more finished"),
    PROCESSORS("keeps its share of the processors busy with %d at once"),
    STALLED("has finished nothing for a while, with %d running"),
    REFUSED("was throttled at more than %d at once"),
    FAILED("failed more often at more than %d at once"),
    QUOTA("was throttled, and is paced at about %2$s a second");

    private final String sentence;

    Cause(String sentence) {
      this.sentence = sentence;
    }
  }

  Decision because(Cause other, int otherLimit) {
    return new Decision(other, otherLimit, from, to, perSecond);
  }

  /** Whether this differs enough from the last decision that was told to be worth telling. */
  public boolean isNewsAfter(Decision told) {
    if (cause == Cause.NO_KNEE && told.cause == cause) {
      return differ(limit, told.limit) && limit > told.limit;
    }
    return cause != told.cause
        || (cause == Cause.KNEE && 2.0 * to / from < (double) told.to / told.from)
        || (cause == Cause.QUOTA
            ? differ(perSecond, told.perSecond)
            : differ(limit, told.limit) && Math.abs(limit - told.limit) > 1);
  }

  private static boolean differ(double one, double other) {
    return Math.max(one, other) > 1.3 * Math.min(one, other);
  }

  /** In plain words. */
  public String describe(String type) {
    if (cause == Cause.NO_KNEE && to == 0) {
      return type + " has shown no limit yet; too few of its tasks have run to measure it";
    }
    Object pace =
        perSecond < 10
            ? (Object) (Math.round(perSecond * 100) / 100.0)
            : (Object) Math.round(perSecond);
    // A range of three doublings is little more than a guess.
    if (cause == Cause.KNEE && to > 8 * from) {
      return type
          + " is being tried at about "
          + limit
          + " at once; its tasks may take longer with more, but that is not yet clear";
    }
    String sentence = from == to ? cause.sentence.replace("%3$d to", "exactly") : cause.sentence;
    return type + " " + String.format(Locale.ROOT, sentence, limit, pace, from, to);
  }
}
