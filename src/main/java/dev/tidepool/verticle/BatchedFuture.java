package dev.tidepool.verticle;

import static java.util.Objects.requireNonNull;

import io.vertx.core.Context;
import org.jspecify.annotations.Nullable;

/**
 * A future whose outcome reaches its event loop through a {@link Mailbox}. It is complete as soon
 * as that is sent; only its listeners wait for the loop.
 */
public class BatchedFuture<T extends @Nullable Object> extends Internals.ContextFuture<T>
    implements Runnable {
  private final @Nullable Mailbox mailbox;

  /** The link in its mailbox. */
  @Nullable BatchedFuture<?> next;

  protected BatchedFuture(@Nullable Context context, PoolRuntime pool) {
    this(context, pool.mailboxes.of(context));
  }

  BatchedFuture(@Nullable Context context, @Nullable Mailbox mailbox) {
    super(context);
    this.mailbox = mailbox;
  }

  public final void send(T result, @Nullable Throwable failure) {
    if (mailbox == null) {
      settle(result, failure);
    } else {
      publish(result, failure);
      mailbox.post(this);
    }
  }

  /** On the loop: tells its listeners, and then those of the futures linked to it. */
  @Override
  public final void run() {
    requireNonNull(mailbox).deliver(this);
  }

  final void tellWithRest() {
    BatchedFuture<?> rest = next;
    next = null;
    try {
      tellListeners();
    } finally {
      if (rest != null) {
        rest.tellWithRest();
      }
    }
  }
}
