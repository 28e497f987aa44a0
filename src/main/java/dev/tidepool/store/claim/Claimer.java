package dev.tidepool.store.claim;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.api.PoolStats;
import dev.tidepool.pool.Pool;
import dev.tidepool.store.db.Batcher;
import dev.tidepool.store.db.Fault;
import dev.tidepool.store.db.Reports;
import dev.tidepool.store.db.Role;
import dev.tidepool.store.db.Row;
import dev.tidepool.store.db.Sql;
import dev.tidepool.store.db.Statement;
import dev.tidepool.store.db.Table;
import dev.tidepool.store.query.Waiters;
import dev.tidepool.util.Aging;
import dev.tidepool.util.Backoff;
import dev.tidepool.util.Check;
import dev.tidepool.util.PoolEvent;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.json.JsonArray;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Claims about what the pool will soon start, one statement at a time. Owned by the pool's context.
 */
public final class Claimer {
  private static final long LONGEST_BACKOFF_MS = 1_000;

  private static final Comparator<Row> BY_URGENCY =
      Comparator.comparingLong((Row row) -> -row.number("priority"))
          .thenComparingLong(row -> row.number("at"))
          .thenComparingLong(row -> row.number("seq"));

  private final Table table;
  private final Pool pool;
  private final Leases leases;
  private final Recorder recorder;
  private final Types known;
  private final Finder finder;
  private final Handover handover;

  /** The type with the most urgent task comes first. */
  private final Map<String, TypeClaims> types = new LinkedHashMap<>();

  private Future<?> round = Future.succeededFuture();
  private Future<Void> offering = Future.succeededFuture();
  private boolean busy;
  private boolean shouldLook;
  private boolean willLookSoon;
  private int failures;

  public Claimer(Table table, Pool pool, Leases leases, Waiters waiters, Types known) {
    this.table = table;
    this.pool = pool;
    this.leases = leases;
    this.known = known;
    finder = new Finder(table, pool, known, this::look);
    recorder =
        new Recorder(
            table,
            pool,
            leases,
            waiters,
            readied -> {
              shouldLook |= readied;
              proceed();
            });
    handover = new Handover(pool, leases, recorder, known);
  }

  /** Tasks may have become ready. */
  public void look() {
    shouldLook = true;
    proceed();
  }

  /** Gives back what will not start here soon after all, so that an idle node can have it. */
  public void handBackSurplus() {
    boolean paused = pool.scheduler.stats(false).state() == PoolStats.State.PAUSED;
    types.forEach(
        (type, claims) ->
            claims.waiting.stream()
                .sorted(Comparator.comparingLong(lease -> lease.seq))
                .skip(
                    paused || pool.scheduler.overridesOf(type).paused() ? 0 : 2L * claims.reserve())
                .filter(
                    lease ->
                        System.nanoTime() - lease.renewedAt
                            > MILLISECONDS.toNanos(leases.intervalMs() / 2))
                .forEach(lease -> lease.handBack(false)));
  }

  /** Completes when the last claim has come back and every outcome is written. */
  public Future<?> drained() {
    return round.transform(over -> offering).transform(over -> recorder.drained());
  }

  public void close() {
    recorder.close();
  }

  private void proceed() {
    if (busy
        || !pool.scheduler.isAccepting()
        || pool.scheduler.isDraining()
        || (!shouldLook && types.values().stream().allMatch(claims -> wanted(claims) == 0))) {
      return;
    }
    busy = true;
    round = Future.succeededFuture().compose(begin -> findReady()).compose(found -> claimAll());
    round
        .transform(
            outcome -> {
              failures = outcome.succeeded() ? 0 : failures + 1;
              if (outcome.succeeded()) {
                return Future.succeededFuture();
              }
              Reports.failure(pool, outcome.cause());
              shouldLook = true;
              return pool.home.pause(
                  Backoff.millis(
                      failures, 100, LONGEST_BACKOFF_MS, ThreadLocalRandom.current().nextDouble()));
            })
        .onComplete(
            over -> {
              busy = false;
              proceed();
            });
  }

  private Future<?> findReady() {
    if (!shouldLook) {
      return Future.succeededFuture();
    }
    shouldLook = false;
    for (String type : pool.types.handled()) {
      types.computeIfAbsent(
          type, unseen -> new TypeClaims(pool, type, () -> pool.home.run(this::proceed)));
    }
    return finder
        .find(types)
        .map(
            heads -> {
              types.values().forEach(claims -> claims.order.forgetHeads());
              heads.forEach(head -> requireNonNull(types.get(head.text("type"))).order.found(head));
              for (String type :
                  heads.stream()
                      .sorted(BY_URGENCY)
                      .map(head -> head.text("type"))
                      .distinct()
                      .toList()) {
                types.put(type, requireNonNull(types.remove(type)));
              }
              return true;
            });
  }

  /** None while the verticle that registered the type is away. Small top-ups are put off. */
  private int wanted(TypeClaims claims) {
    if (!claims.order.isAvailable() || recorder.isBehind() || !pool.types.isServed(claims.type)) {
      return 0;
    }
    int depth = claims.reserve();
    int room = pool.scheduler.room(claims.prefetch, depth, depth / 2) - claims.unoffered;
    return claims.unoffered > depth / 2
        ? 0
        : Math.max(0, Math.min(pool.options.getLoadSize(), room));
  }

  private Future<Void> claimAll() {
    // A type whose claim fails must not keep the later ones from theirs.
    List<Future<Void>> claims = new ArrayList<>();
    Future<Void> last = Future.succeededFuture();
    for (Map.Entry<String, TypeClaims> type : types.entrySet()) {
      if (type.getValue().order.isAvailable()) {
        last =
            last.transform(
                before ->
                    before.failed() && Fault.of(before.cause()) == Fault.UNAVAILABLE
                        ? Future.failedFuture(before.cause())
                        : claim(type.getKey(), type.getValue()));
        claims.add(last);
      }
    }
    return Future.join(claims).mapEmpty();
  }

  private Future<Void> claim(String type, TypeClaims claims) {
    long wanted = wanted(claims);
    if (wanted == 0) {
      return Future.succeededFuture();
    }
    long sentAt = System.nanoTime();
    boolean spreads = claims.spread.hasLongTasks() && known.isRunElsewhere(type);
    long leastAgeMs = spreads ? claims.spread.leastAgeMs() : 0;
    ClaimOrder.Turn turn =
        claims.order.next(spreads ? Math.min(wanted, claims.spread.mostAtOnce()) : wanted);
    return table
        .run(Role.CLAIMS, statement(claims, turn, turn.isFair() ? Aging.STARVING_MS : leastAgeMs))
        .compose(
            unordered -> {
              List<Row> rows = unordered.stream().sorted(BY_URGENCY).toList();
              boolean full =
                  rows.size() == turn.most()
                      || rows.stream().mapToLong(row -> row.number("bytes")).sum() >= mostBytes();
              claims.order.claimed(turn, full, rows);
              if (leastAgeMs > 0 && !full) {
                lookSoon();
              }
              // The next claim need only wait for the offer before this one.
              Future<Void> earlier = offering;
              offering = offerSoon(claims, rows, sentAt);
              return earlier;
            });
  }

  /** Not at once, so that the database works on the next claim meanwhile. */
  private Future<Void> offerSoon(TypeClaims claims, List<Row> rows, long sentAt) {
    if (rows.isEmpty()) {
      return Future.succeededFuture();
    }
    List<Lease> held = rows.stream().map(row -> new Lease(row, sentAt, claims.spread)).toList();
    held.forEach(leases::add);
    claims.unoffered += rows.size();
    Promise<Void> soon = Promise.promise();
    pool.home.run(soon::complete);
    return soon.future()
        .compose(
            now -> {
              claims.unoffered -= rows.size();
              boolean allFit = handover.offer(claims, rows, held);
              Reports.tell(
                  pool,
                  PoolEvent.Kind.LOADED,
                  "claimed from the store",
                  Map.of("tasks", rows.size()));
              // With a full queue, claiming again at once would only fetch the same rows.
              return allFit ? Future.<Void>succeededFuture() : pool.home.pause(100);
            })
        .andThen(over -> proceed());
  }

  private long mostBytes() {
    return Math.min(Batcher.MOST_BYTES, 1 + pool.options.getQueueBytes() / 16);
  }

  private Statement statement(TypeClaims claims, ClaimOrder.Turn turn, long leastAgeMs) {
    String reader = known.reader(claims.type);
    List<Object> parameters =
        new ArrayList<>(
            List.of(
                turn.byTenant()
                    ? claims.order.ring.toJson()
                    : claims.order.bookmarks.addSpans(
                        new JsonArray(), turn.below(), turn.lowest(), reader, false),
                turn.most(),
                leastAgeMs > 0 ? leastAgeMs : -Check.MAX_MS,
                mostBytes(),
                Handover.largestText(pool.options),
                leases.leaseMs,
                pool.node,
                reader));
    if (turn.byTenant()) {
      parameters.addAll(
          List.of(
              claims.type,
              1 - turn.below(),
              1 - turn.lowest(),
              Math.min(turn.most(), TenantRing.MOST_TENANTS)));
    }
    return table.statementWith(
        Sql.CLAIM, turn.byTenant() ? Sql.NEXT_BY_TENANT : Sql.NEXT_PLAIN, parameters);
  }

  /** For the tasks that were left to other nodes, in case none takes them. */
  private void lookSoon() {
    if (!willLookSoon) {
      willLookSoon = true;
      pool.home.after(
          Spread.STEP_MS,
          () -> {
            willLookSoon = false;
            look();
          });
    }
  }
}
