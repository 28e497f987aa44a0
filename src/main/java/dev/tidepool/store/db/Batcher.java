package dev.tidepool.store.db;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.verticle.Home;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Writes items in batches of bounded size, one batch at a time, such that an item that the database
 * refuses or has locked harms only itself. Owned by the pool's context.
 *
 * <p>A batch that fails for one of its rows is halved until that row is alone. Those suspects take
 * turns with new items, and only items that share a key with one wait behind it.
 */
public final class Batcher<T extends Batcher.Item> {
  public static final int MOST_ROWS = 2_000;
  public static final long MOST_BYTES = 1 << 20;

  /** After an item has failed alone: more than its next try can cost the others. */
  private static final long PAUSE_MS = 100;

  private static final long OUTAGE_PAUSE_MS = 500;

  /** What is written whole or not at all. */
  public static class Item {
    public final int rows;
    public final long bytes;

    /** It never overtakes an item that has one of these too. */
    final List<String> keys;

    /** Why it last failed alone. */
    public @Nullable Throwable failure;

    /** Halved each time that its batch fails, until the item that is to blame stands alone. */
    int largestBatch = MOST_ROWS;

    long notBefore;

    public Item(int rows, long bytes, List<String> keys) {
      this.rows = rows;
      this.bytes = bytes;
      this.keys = keys;
    }
  }

  private final Home home;
  private final Function<List<T>, Future<?>> writer;
  private final BiPredicate<T, Throwable> triesAgain;
  private final Set<T> items = new LinkedHashSet<>();
  private final List<Promise<Void>> awaitingDrain = new ArrayList<>();

  private boolean busy;
  private boolean suspectsTurn;
  private boolean hasSuspects;
  private Runnable cancelTimer = () -> {};

  /** {@code triesAgain} is asked about an item that failed alone, and about each in an outage. */
  public Batcher(
      Home home, Function<List<T>, Future<?>> writer, BiPredicate<T, Throwable> triesAgain) {
    this.home = home;
    this.writer = writer;
    this.triesAgain = triesAgain;
  }

  /** It is written from the next {@link #proceed} on. */
  public void add(T item) {
    items.add(item);
  }

  /** If its batch is already on its way, it may still be written. */
  public void remove(T item) {
    items.remove(item);
  }

  /** Completes when no item is left. */
  public Future<Void> drained() {
    Promise<Void> drained = Promise.promise();
    awaitingDrain.add(drained);
    proceed();
    return drained.future();
  }

  public void proceed() {
    if (busy) {
      return;
    }
    cancelTimer.run();
    suspectsTurn = hasSuspects && !suspectsTurn;
    List<T> preferred = pick(suspectsTurn);
    List<T> batch = preferred.isEmpty() && hasSuspects ? pick(!suspectsTurn) : preferred;
    if (!batch.isEmpty()) {
      write(batch);
    } else if (!items.isEmpty()) {
      cancelTimer = home.after(PAUSE_MS, this::proceed);
    } else {
      hasSuspects = false;
      awaitingDrain.forEach(Promise::tryComplete);
    }
  }

  private List<T> pick(boolean suspects) {
    List<T> batch = new ArrayList<>();
    Set<String> passedKeys = new HashSet<>();
    long now = System.nanoTime();
    long rows = 0;
    long bytes = 0;
    for (T item : items) {
      if ((item.largestBatch < MOST_ROWS) != suspects
          || (item.failure != null && now - item.notBefore < 0)
          || (!batch.isEmpty() && item.largestBatch != batch.get(0).largestBatch)
          || (!passedKeys.isEmpty() && !Collections.disjoint(passedKeys, item.keys))) {
        passedKeys.addAll(item.keys);
        continue;
      }
      rows += item.rows;
      bytes += item.bytes;
      if (!batch.isEmpty()
          && (batch.size() == item.largestBatch || rows > MOST_ROWS || bytes > MOST_BYTES)) {
        break;
      }
      batch.add(item);
    }
    return batch;
  }

  private void write(List<T> batch) {
    busy = true;
    Future.succeededFuture(batch)
        .compose(all -> writer.apply(all).map(true))
        .onSuccess(written -> batch.forEach(items::remove))
        .recover(failure -> failed(batch, failure).map(false))
        .onComplete(
            done -> {
              busy = false;
              // Not at once: a write that fails without waiting would recurse.
              if (items.isEmpty() || Boolean.TRUE.equals(done.result())) {
                proceed();
              } else {
                home.run(this::proceed);
              }
            });
  }

  private Future<Void> failed(List<T> batch, Throwable failure) {
    if (Fault.of(failure) == Fault.UNAVAILABLE) {
      List<T> dropped = batch.stream().filter(item -> !triesAgain.test(item, failure)).toList();
      dropped.forEach(items::remove);
      return dropped.size() < batch.size() ? home.pause(OUTAGE_PAUSE_MS) : Future.succeededFuture();
    }
    hasSuspects = true;
    batch.forEach(item -> item.largestBatch = (batch.size() + 1) / 2);
    if (batch.size() == 1) {
      T item = batch.get(0);
      if (!triesAgain.test(item, failure)) {
        items.remove(item);
      }
      item.failure = failure;
      // The more of them there are, the longer each waits, so that all get their turn.
      long failing = items.stream().filter(other -> other.failure != null).count();
      item.notBefore = System.nanoTime() + MILLISECONDS.toNanos(PAUSE_MS * failing);
    }
    return Future.succeededFuture();
  }
}
