package dev.tidepool.verticle;

import io.vertx.core.Context;
import org.jspecify.annotations.Nullable;

/**
 * A future that carries its own outcome through a {@link Mailbox}. It is complete once that is
 * written; only its listeners wait for the event loop to open it.
 */
@SuppressWarnings({
  "NullAway",
  "UnsynchronizedOverridesSynchronized"
}) // As a Future's, the result may be null.
public class Letter<T extends @Nullable Object> extends Internals.ContextFuture<T> {
  private final @Nullable Mailbox mailbox;

  /** Publishes the two after it. */
  private volatile boolean written;

  private @Nullable T result;
  private @Nullable Throwable failure;

  /** The link in its mailbox. */
  @Nullable Letter<?> next;

  protected Letter(@Nullable Context context, PoolRuntime pool) {
    this(context, pool.mailboxes.of(context));
  }

  Letter(@Nullable Context context, @Nullable Mailbox mailbox) {
    super(context);
    this.mailbox = mailbox;
  }

  /** Completes it, through its event loop's mailbox if it has one. */
  public final void send(T result, @Nullable Throwable failure) {
    if (mailbox == null) {
      settle(result, failure);
      return;
    }
    this.result = result;
    this.failure = failure;
    written = true;
    mailbox.post(this);
  }

  /** Tells its listeners, and then those of the letters linked to it. */
  final void openWithRest() {
    Letter<?> rest = next;
    next = null;
    try {
      settle(result, failure);
    } finally {
      if (rest != null) {
        rest.openWithRest();
      }
    }
  }

  @Override
  public final boolean isComplete() {
    return written || super.isComplete();
  }

  @Override
  public final boolean succeeded() {
    return written ? failure == null : super.succeeded();
  }

  @Override
  public final boolean failed() {
    return written ? failure != null : super.failed();
  }

  @Override
  public final T result() {
    return written ? result : super.result();
  }

  @Override
  public final @Nullable Throwable cause() {
    return written ? failure : super.cause();
  }
}
