package dev.tidepool.api.internal;

import dev.tidepool.api.PoolException;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Users' exceptions as text and back, even if their own methods throw. */
public final class Failures {
  private static final int MOST_FRAMES = 24;

  private Failures() {}

  /** A failure of which only the text was kept. */
  private static final class PastFailure extends Exception {
    PastFailure(String text) {
      super(text, null, false, false);
    }

    @Override
    @SuppressWarnings("OverrideThrowableToString") // The text starts with the original class.
    public String toString() {
      return String.valueOf(getMessage());
    }
  }

  public static String describe(Throwable failure) {
    try {
      return String.valueOf(failure.toString());
    } catch (Throwable broken) {
      return failure.getClass().getName();
    }
  }

  /** What a sender is told. The reason is null if the task threw. */
  public static String text(Throwable failure, PoolException.@Nullable Reason reason) {
    return reason == null ? describe(failure) : String.valueOf(failure.getMessage());
  }

  /** The reverse of {@link #text}. */
  public static Throwable fromText(String text, PoolException.@Nullable Reason reason) {
    return reason == null ? new PastFailure(text) : new PoolException(reason, text);
  }

  /** At most so many characters, and never half of one. */
  public static String shorten(String text, int most) {
    return text.length() <= most
        ? text
        : text.substring(0, Character.isHighSurrogate(text.charAt(most - 1)) ? most - 1 : most);
  }

  /** The top of a stack, as text. */
  public static List<String> frames(StackTraceElement[] stack) {
    return Arrays.stream(stack).limit(MOST_FRAMES).map(String::valueOf).toList();
  }

  /** The top of a failure's stack. */
  public static StackTraceElement[] stackOf(Throwable failure) {
    try {
      StackTraceElement[] stack = failure.getStackTrace();
      return Arrays.copyOf(stack, Math.min(MOST_FRAMES, stack.length));
    } catch (Throwable broken) {
      return new StackTraceElement[0];
    }
  }
}
