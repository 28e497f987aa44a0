package dev.tidepool.store.db;

import dev.tidepool.api.PoolException;
import org.jspecify.annotations.Nullable;

/** Why a call to the database failed, which decides what to do next. */
public enum Fault {
  /** Another transaction holds a row. Nothing was changed, and the call may work later. */
  LOCKED,

  /** The database does not take one of the values. Nothing was changed. */
  REFUSED,

  /** No row is to blame. The call may have taken effect, and its connection is not used again. */
  UNAVAILABLE;

  /** Carries the fault, between the failure that users get and the driver's. */
  private static final class Cause extends Exception {
    final Fault fault;

    Cause(Fault fault, @Nullable Throwable cause) {
      super(fault.name(), cause, false, false);
      this.fault = fault;
    }
  }

  PoolException because(String message, @Nullable Throwable cause) {
    return new PoolException(
        this == REFUSED ? PoolException.Reason.INVALID : PoolException.Reason.STORE_UNAVAILABLE,
        switch (this) {
              case LOCKED -> "another transaction holds the task's row in the store: ";
              case REFUSED -> "the store refused a value: ";
              case UNAVAILABLE -> "the store failed: ";
            }
            + message,
        new Cause(this, cause));
  }

  public static Fault of(Throwable failure) {
    if (failure.getCause() instanceof Cause cause) {
      return cause.fault;
    }
    return failure instanceof PoolException ours && ours.reason() == PoolException.Reason.INVALID
        ? REFUSED
        : UNAVAILABLE;
  }

  /** The driver's own exception, if there is one. */
  static @Nullable Throwable origin(Throwable failure) {
    return failure.getCause() instanceof Cause cause ? cause.getCause() : failure;
  }

  /** For a call that had no answer in so many milliseconds. */
  public static PoolException silence(long millis) {
    return UNAVAILABLE.because("it did not answer within " + millis + " ms", null);
  }
}
