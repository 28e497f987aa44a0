package dev.tidepool.api.internal;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskStatus;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Users' exceptions as text and back, even if their own methods throw. */
public final class Failures {
  private static final int MOST_FRAMES = 24;
  private static final int MOST_CAUSES = 5;
  private static final int LONGEST_MESSAGE = 4_000;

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

  public static PoolException idTaken(String id, String type) {
    return new PoolException(
        PoolException.Reason.INVALID,
        "id " + Check.show(id) + " belongs to a task of type " + type);
  }

  /** The status of a task that the pool failed without running it. */
  public static TaskStatus status(String id, String type, PoolException why) {
    return new TaskStatus(id, type, TaskStatus.State.FAILED, 0, 0, 0, null, why, why.reason());
  }

  /** A failure's {@code error}, {@code stack} and {@code causes}, each of bounded size. */
  public static JsonObject toJson(Throwable failure, PoolException.@Nullable Reason reason) {
    JsonArray causes = new JsonArray();
    for (Throwable cause = causeOf(failure);
        cause != null && causes.size() < MOST_CAUSES;
        cause = causeOf(cause)) {
      causes.add(toJson(shorten(describe(cause), LONGEST_MESSAGE / 4), cause));
    }
    return toJson(shorten(text(failure, reason), LONGEST_MESSAGE), failure).put("causes", causes);
  }

  private static JsonObject toJson(String text, Throwable failure) {
    return JsonObject.of("error", text, "stack", new JsonArray(frames(stackOf(failure))));
  }

  private static @Nullable Throwable causeOf(Throwable failure) {
    try {
      return failure.getCause();
    } catch (Throwable broken) {
      return null;
    }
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
