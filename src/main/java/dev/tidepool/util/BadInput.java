package dev.tidepool.util;

import com.fasterxml.jackson.core.JsonProcessingException;
import io.vertx.core.json.DecodeException;
import java.io.FileNotFoundException;
import java.nio.channels.UnresolvedAddressException;
import java.nio.file.NoSuchFileException;
import java.sql.SQLException;
import java.time.DateTimeException;
import java.util.List;
import java.util.NoSuchElementException;

/** Tells the failures that blame a task's input or code from those that may be its downstream's. */
public final class BadInput {
  private static final int MOST_CAUSES = 10;

  private static final List<Class<? extends Throwable>> KINDS =
      List.of(
          IllegalArgumentException.class,
          NullPointerException.class,
          ClassCastException.class,
          ArithmeticException.class,
          IndexOutOfBoundsException.class,
          NoSuchElementException.class,
          UnsupportedOperationException.class,
          DateTimeException.class,
          FileNotFoundException.class,
          NoSuchFileException.class,
          DecodeException.class,
          JsonProcessingException.class,
          Error.class);

  /** The classes of SQLSTATE for bad data, a violated constraint and a bad statement. */
  private static final List<String> SQL_STATES = List.of("22", "23", "42");

  private BadInput() {}

  /**
   * Goes by the root cause. It calls the failure's own methods, so it is not for use under a lock.
   */
  public static boolean caused(Throwable failure) {
    try {
      Throwable root = failure;
      for (int i = 0; i < MOST_CAUSES && root.getCause() != null; i++) {
        root = root.getCause();
      }
      for (Class<?> kind : KINDS) {
        if (kind.isInstance(root)) {
          // A failed DNS lookup is an IllegalArgumentException too.
          return !(root instanceof UnresolvedAddressException);
        }
      }
      return root instanceof SQLException sql
          && SQL_STATES.stream().anyMatch(String.valueOf(sql.getSQLState())::startsWith);
    } catch (Throwable broken) {
      return false;
    }
  }
}
