package dev.tidepool.internal;

import dev.tidepool.api.TaskHandler;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Weight;
import dev.tidepool.core.JobSpec;
import dev.tidepool.core.Lane;
import dev.tidepool.core.Prefetch;
import dev.tidepool.core.Scheduler;
import dev.tidepool.verticle.Task;
import io.vertx.core.json.JsonObject;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/** How a store feeds one type's tasks to a pool. Safe on any thread. */
public final class StoreFeed {
  private final Scheduler scheduler;
  private final Lane lane;
  private final TaskHandler handler;
  private final Prefetch prefetch;

  /** False while the verticle that registered the type is away. Its tasks then stay stored. */
  private final BooleanSupplier isServed;

  /**
   * A task as its store has it. The options include the type's defaults.
   *
   * @param waitedMs since the enqueue or, for a retry, since its backoff ended
   */
  public record Stored(
      TaskOptions options, JsonObject payload, int attempts, long ageMs, long waitedMs) {}

  /**
   * What a store hears of a task.
   *
   * @param mayStart asked on the worker's thread; if false, the task goes back without having run
   * @param onFailedEarly hears of a timeout or deadline at once, while the body may still run
   * @param onLeft hears that the body is over or never began. A QUEUED status means that the task
   *     is to run again, after the milliseconds that come with it.
   */
  public record Callbacks(
      BooleanSupplier mayStart,
      Consumer<TaskStatus> onFailedEarly,
      ObjLongConsumer<TaskStatus> onLeft) {}

  /** A claimed task inside the pool. */
  public static final class Claimed extends Task {
    private final StoreFeed feed;
    private final Callbacks store;
    private final long ageMs;
    private long retryInMs;
    private long waitingSince;

    private Claimed(JobSpec spec, Stored task, StoreFeed feed, Callbacks store) {
      super(spec, task.attempts, Kind.HANDLER, new Call(feed.handler, task.payload), null);
      this.feed = feed;
      this.store = store;
      ageMs = task.ageMs;
      waitingSince = System.currentTimeMillis() - task.waitedMs;
    }

    /** On the worker's thread: when the wait for this attempt began, in epoch milliseconds. */
    public long waitingSince() {
      return waitingSince;
    }

    /** Before any hook, since a task that goes back has had no attempt. */
    @Override
    protected boolean mayStart() {
      boolean may = feed.isServed.getAsBoolean() && store.mayStart.getAsBoolean();
      if (!may) {
        handBack(true);
      }
      return may;
    }

    @Override
    public @Nullable Object run() throws Throwable {
      try {
        return super.run();
      } finally {
        // A throttled task stays here for its next attempt.
        waitingSince = System.currentTimeMillis();
      }
    }

    @Override
    protected long storedForMs() {
      return ageMs;
    }

    @Override
    protected void retryIn(long millis) {
      retryInMs = millis;
    }

    @Override
    protected void onFailedEarly() {
      store.onFailedEarly.accept(finalStatus());
    }

    @Override
    protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
      store.onLeft.accept(finalStatus(), retryInMs);
    }

    @Override
    protected boolean isHeard() {
      return false;
    }
  }

  /** {@code onRoom} is called after {@link #room} has returned 0, once it would not. */
  public StoreFeed(PoolService pool, String type, Runnable onRoom) {
    scheduler = pool.scheduler;
    lane = pool.types.lane(type);
    handler = pool.types.handler(type);
    isServed = () -> pool.types.isServed(type);
    prefetch = new Prefetch(lane, onRoom);
  }

  /**
   * How many to claim: what can start at once, and enough to have {@code depth} waiting. Small
   * top-ups are put off.
   */
  public int room(int depth) {
    return isServed.getAsBoolean() ? scheduler.room(prefetch, depth, depth / 2) : 0;
  }

  /** Returns null if the pool is full or stopping. */
  public @Nullable Claimed offer(Stored task, Callbacks callbacks) {
    JobSpec spec =
        JobSpec.of(lane, task.options, Weight.of(task.payload, Long.MAX_VALUE).bytes(), prefetch);
    Claimed claimed = new Claimed(spec, task, this, callbacks);
    return scheduler.submit(claimed) == null ? claimed : null;
  }
}
