package dev.tidepool.pool;

import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ForkJoinTask;
import org.jspecify.annotations.Nullable;

/**
 * The {@link CompletableFuture} that a command of {@code supplyAsync} or the like will complete. An
 * executor needs it to tell of a timeout, and to learn what the supplier threw.
 *
 * <p>The JDK has no call that gives it. But the command is serializable, and so shows its fields to
 * a stream. The first future among them is its stage, and any others are those that it follows.
 */
record Stage(CompletableFuture<?> future, boolean followsOthers) {
  private static final class Fields extends ObjectOutputStream {
    final List<CompletableFuture<?>> futures = new ArrayList<>();
    private boolean isInside;

    Fields() throws IOException {
      super(OutputStream.nullOutputStream());
      enableReplaceObject(true);
    }

    /** Lets the command through, and none of what it refers to. */
    @Override
    protected @Nullable Object replaceObject(Object object) {
      if (!isInside) {
        isInside = true;
        return object;
      } else if (object instanceof CompletableFuture<?> future) {
        futures.add(future);
      }
      return null;
    }
  }

  /** Null for any other command, and for one that has begun to run. */
  static @Nullable Stage of(Object command) {
    if (!(command instanceof CompletableFuture.AsynchronousCompletionTask
        && command instanceof ForkJoinTask<?>)) {
      return null;
    }
    try (Fields fields = new Fields()) {
      fields.writeObject(command);
      return fields.futures.isEmpty()
          ? null
          : new Stage(fields.futures.get(0), fields.futures.size() > 1);
    } catch (IOException impossible) {
      throw new UncheckedIOException(impossible);
    }
  }

  /** Returns false for a minimal stage, as from {@code completedStage}, which refuses that. */
  boolean fail(Throwable why) {
    try {
      future.completeExceptionally(why);
      return true;
    } catch (UnsupportedOperationException minimal) {
      return false;
    }
  }

  /** What its function threw. A stage that follows others may only be passing their failure on. */
  @Nullable Throwable thrown() {
    if (followsOthers || !future.isCompletedExceptionally()) {
      return null;
    }
    // A cancel or a timeout from outside is not wrapped.
    return future.handle((result, failure) -> failure).join() instanceof CompletionException wrapped
        ? wrapped.getCause()
        : null;
  }
}
