package dev.tidepool.store;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Check;
import dev.tidepool.bus.StoreLink;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import io.vertx.sqlclient.Row;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Finds ready tasks, claims about what the pool will soon start, and hands them to it. Owned by the
 * pool's context.
 */
final class Claimer {
  /** A crash may be any task's fault or none's, so even one with a single attempt survives two. */
  private static final int LEAST_CRASHES = 3;

  private static final long LONGEST_BACKOFF_MS = 5_000;
  private static final String END_DELAYS =
      """
      UPDATE tidepool_task SET state = 'ready' WHERE seq IN (SELECT seq FROM tidepool_task
        WHERE pool = $1 AND state = 'delayed' AND run_at <= NOW ORDER BY run_at LIMIT 1000 SKIP_LOCKED)""";
  private static final String LOOK =
      """
      SELECT j.value->>0 AS type,
        (SELECT seq FROM tidepool_task t WHERE pool = $1 AND t.type = j.value->>0 AND state = 'ready' ORDER BY priority DESC, seq LIMIT 1) AS seq,
        (SELECT max(priority) FROM tidepool_task t WHERE pool = $1 AND t.type = j.value->>0 AND state = 'ready') AS priority,
        (SELECT min(run_at) FROM tidepool_task WHERE pool = $1 AND state = 'delayed') - NOW AS due_in
      FROM ROWS($2)""";
  private static final String CLAIM =
      """
      UPDATE tidepool_task SET state = 'claimed', claim = claim + 1, started = 0, lease_until = NOW + $4
      WHERE seq IN (SELECT seq FROM tidepool_task WHERE pool = $1 AND type = $2 AND state = 'ready'
        AND priority < CAST($5 AS bigint) AND created_at <= NOW - $6 ORDER BY priority DESC, seq LIMIT $3 SKIP_LOCKED)
      RETURNING seq, id, claim, payload, options, key, priority, attempts, crashes, NOW - created_at AS age""";

  private static final Comparator<Row> BY_URGENCY =
      Comparator.comparing(
              (Row row) -> row.getLong("priority"),
              Comparator.nullsLast(Comparator.<Long>reverseOrder()))
          .thenComparing(
              row -> row.getLong("seq"), Comparator.nullsLast(Comparator.<Long>naturalOrder()));

  private final Table table;
  private final StoreLink link;
  private final long leaseMs;
  private final Leases leases;
  private final Recorder recorder;
  private final Map<String, Appetite> appetites = new LinkedHashMap<>();

  /** Set by any thread, while a call of {@link #proceed} is on its way. */
  private final AtomicBoolean nudged = new AtomicBoolean();

  private Future<?> round = Future.succeededFuture();
  private boolean shouldLook;
  private int failures;
  private long dueTimer = -1;

  Claimer(Table table, StoreLink link, long leaseMs, Leases leases) {
    this.table = table;
    this.link = link;
    this.leaseMs = leaseMs;
    this.leases = leases;
    recorder =
        new Recorder(
            table,
            link,
            leases,
            readied -> {
              shouldLook |= readied;
              proceed();
            });
  }

  /** Tasks may have become ready. */
  void look() {
    shouldLook = true;
    proceed();
  }

  /** Gives back what will not start here soon after all, so that an idle node can have it. */
  void handBackSurplus() {
    appetites.forEach(
        (type, appetite) ->
            appetite.waiting.stream()
                .sorted(Comparator.comparingLong(lease -> lease.seq))
                .skip(link.spare(type) < 0 ? 0 : 2L * appetite.reserve())
                .filter(
                    lease ->
                        System.nanoTime() - lease.renewedAt
                            > MILLISECONDS.toNanos(leases.intervalMs() / 2))
                .forEach(lease -> lease.handBack(false)));
  }

  /** Completes when the last claim has come back and every outcome is written. */
  Future<?> drained() {
    return round.transform(over -> recorder.drained());
  }

  private void nudge() {
    if (!nudged.get() && !nudged.getAndSet(true)) {
      link.fromHome(
          () -> {
            proceed();
            return Future.succeededFuture();
          });
    }
  }

  private void proceed() {
    // Until the round is over, nudges would find nothing to do.
    nudged.set(!round.isComplete());
    if (!round.isComplete()
        || !link.isOpen()
        || (!shouldLook && appetites.keySet().stream().allMatch(type -> wanted(type) == 0))) {
      return;
    }
    Future<?> work = shouldLook ? findReady() : Future.succeededFuture();
    round =
        work.compose(found -> claimAll())
            .onSuccess(done -> failures = 0)
            .recover(
                failure -> {
                  link.reportFailure(String.valueOf(failure.getMessage()));
                  shouldLook = true;
                  return link.vertx()
                      .timer(Math.min(LONGEST_BACKOFF_MS, 100L << Math.min(10, failures++)));
                });
    round.onComplete(over -> proceed());
  }

  private Future<?> findReady() {
    shouldLook = false;
    String types = new JsonArray(link.types().stream().map(JsonArray::of).toList()).encode();
    return table
        .promoteKeys()
        .onSuccess(more -> shouldLook |= more)
        .compose(promoted -> table.run(END_DELAYS))
        .compose(ended -> table.run(LOOK, types))
        .onSuccess(
            rows -> {
              PoolOptions options = link.options();
              // The type with the most urgent task is claimed first.
              for (Row row : rows.stream().sorted(BY_URGENCY).toList()) {
                Appetite appetite =
                    Objects.requireNonNullElseGet(
                        appetites.remove(row.getString("type")),
                        () ->
                            new Appetite(
                                Math.min(options.getLoadSize(), options.getQueueCapacity() / 2)));
                appetite.available = row.getValue("seq") != null;
                appetites.put(row.getString("type"), appetite);
              }
              link.vertx().cancelTimer(dueTimer);
              if (!rows.isEmpty() && rows.get(0).getValue("due_in") instanceof Number dueIn) {
                dueTimer =
                    link.vertx()
                        .setTimer(
                            Math.max(1, Math.min(options.getPollIntervalMs(), dueIn.longValue())),
                            id -> look());
              }
            });
  }

  private int wanted(String type) {
    Appetite appetite = requireNonNull(appetites.get(type));
    // Claiming faster than outcomes are written would only pile them up.
    boolean behind = recorder.unwritten() > 2L * link.options().getLoadSize();
    return !appetite.available || behind
        ? 0
        : Math.min(link.options().getLoadSize(), appetite.wanted(link.spare(type)));
  }

  private Future<Void> claimAll() {
    Future<Void> done = Future.succeededFuture();
    for (String type : appetites.keySet()) {
      done = done.compose(before -> claim(type, requireNonNull(appetites.get(type))));
    }
    return done;
  }

  private Future<Void> claim(String type, Appetite appetite) {
    int wanted = wanted(type);
    if (wanted == 0) {
      link.setBacklogged(type, appetite.available);
      return Future.succeededFuture();
    }
    long sentAt = System.nanoTime();
    boolean fair = appetite.isFairTurn();
    return table
        .run(
            CLAIM,
            type,
            (long) wanted,
            leaseMs,
            fair ? appetite.fairBelow() : Long.MAX_VALUE,
            fair ? Appetite.STARVING_MS : -Check.MAX_MS)
        .compose(
            rows -> {
              appetite.claimed(
                  fair,
                  wanted,
                  rows.stream().mapToLong(row -> row.getLong("priority")).summaryStatistics());
              link.setBacklogged(type, appetite.available);
              boolean allFit = true;
              for (Row row : rows.stream().sorted(BY_URGENCY).toList()) {
                allFit &= handOver(type, appetite, row, new Lease(row, sentAt));
              }
              if (!rows.isEmpty()) {
                link.reportLoaded(rows.size());
              }
              // With a full queue, claiming again at once would only fetch the same rows.
              return allFit ? Future.succeededFuture() : link.vertx().timer(100);
            });
  }

  /** Returns false if the pool had no room. */
  private boolean handOver(String type, Appetite appetite, Row row, Lease lease) {
    leases.add(lease);
    int crashes = row.getInteger("crashes");
    TaskOptions options;
    JsonObject payload;
    try {
      options = options(type, row, lease);
      payload = new JsonObject(row.getString("payload"));
    } catch (RuntimeException unfit) {
      PoolException why =
          unfit instanceof PoolException known
              ? known
              : new PoolException(
                  PoolException.Reason.INVALID,
                  "the stored payload or options are malformed: " + unfit.getMessage());
      link.reportFailure("task " + lease.id + " is dead: " + why.getMessage());
      recorder.add(
          lease,
          new TaskStatus(
              lease.id,
              type,
              TaskStatus.State.FAILED,
              lease.attempts,
              0,
              0,
              null,
              why,
              why.reason()),
          0);
      return true;
    }
    appetite.waiting.add(lease);
    StoreLink.Claim claim =
        new StoreLink.Claim() {
          @Override
          public boolean mayStart() {
            appetite.waiting.remove(lease);
            appetite.starts.increment();
            nudge();
            // Starts are not written, for speed, until a task has been through a crash.
            return (crashes == 0
                    || leases
                        .markStarted(lease)
                        .otherwise(false)
                        .toCompletionStage()
                        .toCompletableFuture()
                        .join())
                && leases.isSafe(lease);
          }

          @Override
          public void onLeft(TaskStatus status, long retryInMs) {
            appetite.waiting.remove(lease);
            recorder.add(lease, status, retryInMs);
          }
        };
    lease.guest = link.offer(options, payload, lease.attempts, claim);
    if (lease.guest == null) {
      claim.onLeft(
          new TaskStatus(
              lease.id, type, TaskStatus.State.QUEUED, lease.attempts, 0, 0, null, null, null),
          0);
    }
    return lease.guest != null;
  }

  /** Throws if the task must not run. */
  private TaskOptions options(String type, Row row, Lease lease) {
    String stored = row.getString("options");
    TaskOptions own = stored == null ? new TaskOptions() : new TaskOptions(new JsonObject(stored));
    // Order is the row's: a default key would hold in this node only, and clog it.
    TaskOptions options =
        new TaskOptions(Intake.withoutOrder(link.withDefaults(own.setType(type))))
            .setType(type)
            .setId(lease.id)
            .setPriority(row.getInteger("priority"));
    int crashes = row.getInteger("crashes");
    if (crashes
        >= Math.max(LEAST_CRASHES, Objects.requireNonNullElse(options.getMaxAttempts(), 1))) {
      throw new PoolException(
          PoolException.Reason.CRASHED, "its node died " + crashes + " times while it ran");
    } else if (crashes >= LEAST_CRASHES - 1) {
      // One at a time, so that the next crash is blamed on the right task.
      options.setKey("tasks that were running in a crash");
    } else if (row.getString("key") != null) {
      options.setKey(row.getString("key"));
    }
    Long deadlineMs = options.getDeadlineMs();
    long age = Math.max(0, row.getLong("age"));
    if (deadlineMs != null && deadlineMs <= age) {
      throw new PoolException(
          PoolException.Reason.DEADLINE, "not done within deadlineMs (" + deadlineMs + ")");
    }
    return deadlineMs == null ? options : options.setDeadlineMs(deadlineMs - age);
  }
}
