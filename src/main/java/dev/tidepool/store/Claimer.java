package dev.tidepool.store;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Aging;
import dev.tidepool.api.internal.Check;
import dev.tidepool.internal.PoolService;
import dev.tidepool.internal.StoreFeed;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import io.vertx.sqlclient.Row;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.ObjLongConsumer;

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
  private final PoolService service;
  private final long leaseMs;
  private final Leases leases;
  private final Recorder recorder;
  private final Map<String, TypeClaims> claimsByType = new LinkedHashMap<>();

  private Future<?> round = Future.succeededFuture();
  private boolean shouldLook;
  private int failures;
  private long dueTimer = -1;

  Claimer(Table table, PoolService service, long leaseMs, Leases leases) {
    this.table = table;
    this.service = service;
    this.leaseMs = leaseMs;
    this.leases = leases;
    recorder =
        new Recorder(
            table,
            service,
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
    boolean paused = service.totals().state() == PoolStats.State.PAUSED;
    claimsByType.forEach(
        (type, claims) ->
            claims.waiting.stream()
                .sorted(Comparator.comparingLong(lease -> lease.seq))
                .skip(paused ? 0 : 2L * claims.reserve())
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

  private void proceed() {
    if (!round.isComplete()
        || !service.isAccepting()
        || service.isDraining()
        || (!shouldLook && claimsByType.keySet().stream().allMatch(type -> wanted(type) == 0))) {
      return;
    }
    Future<?> work = shouldLook ? findReady() : Future.succeededFuture();
    round =
        work.compose(found -> claimAll())
            .onSuccess(done -> failures = 0)
            .recover(
                failure -> {
                  Reports.failure(service, String.valueOf(failure.getMessage()));
                  shouldLook = true;
                  return service.vertx.timer(
                      Math.min(LONGEST_BACKOFF_MS, 100L << Math.min(10, failures++)));
                });
    round.onComplete(over -> proceed());
  }

  private Future<?> findReady() {
    shouldLook = false;
    String types =
        new JsonArray(service.types.handled().stream().map(JsonArray::of).toList()).encode();
    return table
        .promoteKeys()
        .onSuccess(more -> shouldLook |= more)
        .compose(promoted -> table.run(END_DELAYS))
        .compose(ended -> table.run(LOOK, types))
        .onSuccess(
            rows -> {
              PoolOptions options = service.options;
              // The type with the most urgent task is claimed first.
              for (Row row : rows.stream().sorted(BY_URGENCY).toList()) {
                TypeClaims claims =
                    Objects.requireNonNullElseGet(
                        claimsByType.remove(row.getString("type")),
                        () ->
                            new TypeClaims(
                                new StoreFeed(
                                    service,
                                    row.getString("type"),
                                    () -> service.atHome(this::proceed)),
                                Math.min(options.getLoadSize(), options.getQueueCapacity() / 2)));
                claims.available = row.getValue("seq") != null;
                claimsByType.put(row.getString("type"), claims);
              }
              service.vertx.cancelTimer(dueTimer);
              if (!rows.isEmpty() && rows.get(0).getValue("due_in") instanceof Number dueIn) {
                dueTimer =
                    service.vertx.setTimer(
                        Math.max(1, Math.min(options.getPollIntervalMs(), dueIn.longValue())),
                        id -> look());
              }
            });
  }

  private int wanted(String type) {
    TypeClaims claims = requireNonNull(claimsByType.get(type));
    // Claiming faster than outcomes are written would only pile them up.
    boolean behind = recorder.unwritten() > 2L * service.options.getLoadSize();
    return !claims.available || behind
        ? 0
        : Math.min(service.options.getLoadSize(), claims.feed.room(claims.reserve()));
  }

  private Future<Void> claimAll() {
    Future<Void> done = Future.succeededFuture();
    for (String type : claimsByType.keySet()) {
      done = done.compose(before -> claim(type, requireNonNull(claimsByType.get(type))));
    }
    return done;
  }

  private Future<Void> claim(String type, TypeClaims claims) {
    int wanted = wanted(type);
    if (wanted == 0) {

      return Future.succeededFuture();
    }
    long sentAt = System.nanoTime();
    boolean fair = claims.isFairTurn();
    return table
        .run(
            CLAIM,
            type,
            (long) wanted,
            leaseMs,
            fair ? claims.fairBelow() : Long.MAX_VALUE,
            fair ? Aging.STARVING_MS : -Check.MAX_MS)
        .compose(
            rows -> {
              claims.claimed(
                  fair,
                  wanted,
                  rows.stream().mapToLong(row -> row.getLong("priority")).summaryStatistics());

              boolean allFit = true;
              for (Row row : rows.stream().sorted(BY_URGENCY).toList()) {
                allFit &= handOver(type, claims, row, new Lease(row, sentAt));
              }
              if (!rows.isEmpty()) {
                Reports.loaded(service, rows.size());
              }
              // With a full queue, claiming again at once would only fetch the same rows.
              return allFit ? Future.succeededFuture() : service.vertx.timer(100);
            });
  }

  /** Returns false if the pool had no room. */
  private boolean handOver(String type, TypeClaims claims, Row row, Lease lease) {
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
      Reports.failure(service, "task " + lease.id + " is dead: " + why.getMessage());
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
    claims.waiting.add(lease);
    ObjLongConsumer<TaskStatus> onLeft =
        (status, retryInMs) -> {
          claims.waiting.remove(lease);
          recorder.add(lease, status, retryInMs);
        };
    lease.task =
        claims.feed.offer(
            options, payload, lease.attempts, () -> mayStart(claims, lease, crashes), onLeft);
    if (lease.task == null) {
      onLeft.accept(
          new TaskStatus(
              lease.id, type, TaskStatus.State.QUEUED, lease.attempts, 0, 0, null, null, null),
          0);
    }
    return lease.task != null;
  }

  /** On the worker's thread. */
  private boolean mayStart(TypeClaims claims, Lease lease, int crashes) {
    claims.waiting.remove(lease);
    claims.starts.increment();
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

  /** Throws if the task must not run. */
  private TaskOptions options(String type, Row row, Lease lease) {
    String stored = row.getString("options");
    TaskOptions own = stored == null ? new TaskOptions() : new TaskOptions(new JsonObject(stored));
    // Order is the row's: a default key would hold in this node only, and clog it.
    TaskOptions options =
        new TaskOptions(Intake.withoutOrder(service.types.withDefaults(own.setType(type))))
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
