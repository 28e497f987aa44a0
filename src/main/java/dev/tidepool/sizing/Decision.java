package dev.tidepool.sizing;

import java.util.Locale;

/**
 * What a limiter has concluded. It leaves out the trials that move the limit from moment to moment.
 *
 * @param limit about how many tasks run at once, at most
 * @param perSecond the pace of starts that the downstream allows; infinite if it has set none
 */
public record Decision(Cause cause, int limit, double perSecond) {
  /** What sets the limit. Each sentence follows the name of a type. */
  public enum Cause {
    NO_KNEE("has shown no limit yet; up to %d may run at once"),
    KNEE("is fastest at about %d at once; more made it slower"),
    SLOWED("fell behind or failed, so it was cut to %d at once"),
    MAXIMUM("may use all of the %d workers that it is allowed"),
    PROCESSORS("keeps its share of the processors busy with %d at once"),
    STALLED("has finished nothing for a while; %d may run, in case they wait for queued tasks"),
    REFUSED("was throttled at more than %d at once"),
    QUOTA("was throttled, and is paced at about %2$s a second");

    private final String sentence;

    Cause(String sentence) {
      this.sentence = sentence;
    }
  }

  /** Whether this differs enough from the last decision that was told to be worth telling. */
  public boolean isNewsAfter(Decision told) {
    return cause != told.cause
        || (cause == Cause.QUOTA
            ? differ(perSecond, told.perSecond)
            : differ(limit, told.limit) && Math.abs(limit - told.limit) > 1);
  }

  private static boolean differ(double one, double other) {
    return Math.max(one, other) > 1.3 * Math.min(one, other);
  }

  /** In plain words. */
  public String describe(String type) {
    String pace =
        perSecond < 10
            ? String.valueOf(Math.round(perSecond * 100) / 100.0)
            : String.valueOf(Math.round(perSecond));
    return type + " " + String.format(Locale.ROOT, cause.sentence, limit, pace);
  }
}
