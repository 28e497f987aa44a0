package dev.tidepool.core;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a subclass's fields off the cache line of the object before it. Workers write the pool's
 * state for every task, and a submitter that shares a line with that must fetch it back each time.
 * The JVM lays out a superclass's fields first, and the ints fill the gaps that it would reuse.
 */
@SuppressWarnings("MultiVariableDeclaration")
public abstract class Padded {
  int gapBefore;
  long before1, before2, before3, before4, before5, before6, before7;

  /** Only a step on the way to {@link Reference}. */
  abstract static class Slot<T> extends Padded {
    volatile @Nullable T value;
  }

  /** An atomic reference with a cache line to itself. */
  public abstract static class Reference<T> extends Slot<T> {
    private static final VarHandle VALUE;

    static {
      try {
        VALUE = MethodHandles.lookup().findVarHandle(Slot.class, "value", Object.class);
      } catch (ReflectiveOperationException impossible) {
        throw new LinkageError("Slot has no value", impossible);
      }
    }

    int gapAfter;
    long after1, after2, after3, after4, after5, after6, after7;

    protected final @Nullable T get() {
      return value;
    }

    protected final boolean compareAndSet(@Nullable T expected, @Nullable T next) {
      return VALUE.compareAndSet(this, expected, next);
    }

    @SuppressWarnings("unchecked") // Only a T is ever stored.
    protected final @Nullable T getAndSet(@Nullable T next) {
      return (T) VALUE.getAndSet(this, next);
    }
  }
}
