package dev.tidepool.core;

import dev.tidepool.util.Check;
import org.jspecify.annotations.Nullable;

/**
 * What an operator has set for a type or a downstream.
 *
 * @param min with {@code max}, bounds on its limit; 0 for none
 * @param relearnings how often it was told to forget what it had learnt
 */
public record Overrides(boolean paused, int min, int max, long relearnings) {
  public static final Overrides NONE = new Overrides(false, 0, 0, 0);

  public enum Action {
    PAUSE,
    RESUME,
    LIMIT,
    RELEARN
  }

  /** One command to the type or the downstream of that name. The bounds are those of LIMIT. */
  public record Change(String type, Action action, int min, int max) {
    public Change {
      Check.name("type", type);
      if (max > 0 && min > max) {
        throw Check.invalid("min", "at most max (" + max + ")", min);
      }
    }

    public static Change of(
        String type, Action action, @Nullable Object min, @Nullable Object max) {
      return new Change(
          type,
          action,
          min == null ? 0 : Check.count("min", min, 1, 100_000),
          max == null ? 0 : Check.count("max", max, 1, 100_000));
    }
  }

  Overrides after(Change change) {
    return switch (change.action) {
      case PAUSE, RESUME -> new Overrides(change.action == Action.PAUSE, min, max, relearnings);
      case LIMIT -> new Overrides(paused, change.min, change.max, relearnings);
      case RELEARN -> new Overrides(paused, min, max, relearnings + 1);
    };
  }

  /** The end of a conclusion. */
  String describe(String limit) {
    String bounds =
        min == 0
            ? "at most " + max
            : max == 0 ? "at least " + min : min == max ? "exactly " + min : min + " to " + max;
    return min + max == 0 ? "" : "; an operator has set " + limit + " to " + bounds;
  }
}
