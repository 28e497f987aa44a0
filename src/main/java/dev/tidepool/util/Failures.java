package dev.tidepool.util;

import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Users' exceptions as text and back, even if their own methods throw. */
public final class Failures {
  /** In ASCII, which a database of any encoding can hold. */
  public static final String CUT = "...";

  private static final int MOST_FRAMES = 24;
  private static final int MOST_CAUSES = 5;
  private static final int LONGEST_MESSAGE = 4_000;
  private static final Pattern CONTROL = Pattern.compile("[\\p{Cc}\\p{Zl}\\p{Zp}]");

  private Failures() {}

  /** A failure of which only the text, and perhaps the top of the stack, was kept. */
  private static final class PastFailure extends Exception {
    PastFailure(String text, @Nullable Throwable cause, StackTraceElement[] stack) {
      super(text, cause, false, stack.length > 0);
      setStackTrace(stack);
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

  /** What a sender is told. The pool's own failures need no class name. */
  public static String text(Throwable failure, boolean byPool) {
    return byPool ? String.valueOf(failure.getMessage()) : describe(failure);
  }

  /** The reverse of {@link #describe}. */
  public static Throwable fromText(String text) {
    return new PastFailure(text, null, new StackTraceElement[0]);
  }

  public static String notJson(Throwable cause) {
    return "the task succeeded, but its result is not a JSON value: " + whyNotJson(cause);
  }

  public static String whyNotJson(Throwable cause) {
    return cause instanceof StackOverflowError
        ? "it contains itself"
        : String.valueOf(cause.getMessage());
  }

  /** As {@link #toJson}, for an attempt that has just failed. */
  public static JsonObject ofAttempt(int attempt, Throwable failure, boolean byPool) {
    return toJson(failure, byPool).put("attempt", attempt).put("time", System.currentTimeMillis());
  }

  /** A failure's {@code error}, {@code stack} and {@code causes}, each of bounded size. */
  public static JsonObject toJson(Throwable failure, boolean byPool) {
    JsonArray causes = new JsonArray();
    for (Throwable cause = causeOf(failure);
        cause != null && causes.size() < MOST_CAUSES;
        cause = causeOf(cause)) {
      causes.add(toJson(shorten(describe(cause), LONGEST_MESSAGE / 4), cause));
    }
    return toJson(shorten(text(failure, byPool), LONGEST_MESSAGE), failure).put("causes", causes);
  }

  private static JsonObject toJson(String text, Throwable failure) {
    return JsonObject.of("error", text, "stack", new JsonArray(frames(stackOf(failure))));
  }

  /** A small stand-in for a failure and its causes, which calls no code of a user's. */
  public static Throwable copy(Throwable failure) {
    return copy(failure, MOST_CAUSES, text -> text);
  }

  private static Throwable copy(Throwable failure, int causes, UnaryOperator<String> edit) {
    Throwable cause = causes == 0 ? null : causeOf(failure);
    return new PastFailure(
        edit.apply(shorten(describe(failure), LONGEST_MESSAGE / 2)),
        cause == null ? null : copy(cause, causes - 1, edit),
        stackOf(failure));
  }

  /**
   * The failure itself if a log can print it as it is, and otherwise a stand-in with short one-line
   * texts.
   */
  public static Throwable printable(Throwable failure) {
    try {
      return isPlain(failure, MOST_CAUSES)
          ? failure
          : copy(failure, MOST_CAUSES, Failures::oneLine);
    } catch (RuntimeException broken) {
      return copy(failure, MOST_CAUSES, Failures::oneLine);
    }
  }

  private static boolean isPlain(@Nullable Throwable failure, int depth) {
    if (failure == null || depth < 0) {
      return failure == null;
    }
    String text = failure.toString();
    return text.length() <= LONGEST_MESSAGE
        && !CONTROL.matcher(text).find()
        && isPlain(failure.getCause(), depth - 1)
        && Arrays.stream(failure.getSuppressed()).allMatch(other -> isPlain(other, depth - 1));
  }

  /** With an escape for each line break and control character. */
  public static String oneLine(String text) {
    return CONTROL
        .matcher(text)
        .replaceAll(
            found ->
                found.group().equals("\n")
                    ? "\\\\n"
                    : "\\\\u%04x".formatted((int) found.group().charAt(0)));
  }

  private static @Nullable Throwable causeOf(Throwable failure) {
    try {
      return failure.getCause();
    } catch (Throwable broken) {
      return null;
    }
  }

  /** At most so many characters, and never half of one. An ellipsis marks a cut. */
  public static String shorten(String text, int most) {
    if (text.length() <= most) {
      return text;
    }
    int end = most - CUT.length();
    return text.substring(0, Character.isHighSurrogate(text.charAt(end - 1)) ? end - 1 : end) + CUT;
  }

  /** The top of a stack, as text. */
  public static List<String> frames(StackTraceElement[] stack) {
    return Arrays.stream(stack).limit(MOST_FRAMES).map(String::valueOf).toList();
  }

  /** The top of a failure's stack. */
  private static StackTraceElement[] stackOf(Throwable failure) {
    try {
      StackTraceElement[] stack = failure.getStackTrace();
      return Arrays.copyOf(stack, Math.min(MOST_FRAMES, stack.length));
    } catch (Throwable broken) {
      return new StackTraceElement[0];
    }
  }
}
