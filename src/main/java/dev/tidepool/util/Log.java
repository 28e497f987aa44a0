package dev.tidepool.util;

import io.vertx.core.internal.logging.Logger;
import io.vertx.core.internal.logging.LoggerFactory;
import org.jspecify.annotations.Nullable;

/**
 * Writes where Vert.x does: to SLF4J, Log4j 2 or the JDK's logging. Users' text cannot pose as a
 * line of its own, be it in a message or in an exception.
 */
public final class Log {
  private static final Logger LOG = LoggerFactory.getLogger("dev.tidepool");

  private Log() {}

  public static void info(String message) {
    LOG.info(Failures.oneLine(message));
  }

  public static void warn(String message, @Nullable Throwable cause) {
    LOG.warn(Failures.oneLine(message), cause == null ? null : Failures.printable(cause));
  }

  public static void error(String message, Throwable cause) {
    LOG.error(Failures.oneLine(message), Failures.printable(cause));
  }
}
